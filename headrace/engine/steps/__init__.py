"""One module a step. Each declares itself with `engine.declare.step`."""
