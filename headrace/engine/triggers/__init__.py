"""One module a way to start a flow. Each declares itself with `engine.declare.trigger`."""
