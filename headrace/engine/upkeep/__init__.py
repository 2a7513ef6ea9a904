"""One module a periodic duty. Each declares itself with `engine.duties.duty`."""
