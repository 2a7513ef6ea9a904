"""One folder an outside app. A connector imports only `engine.sdk`."""
