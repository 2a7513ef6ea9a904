"""One module a screen. Every route handler in these modules is served."""
