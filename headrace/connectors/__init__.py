"""A folder for each outside app. A connector imports only `engine.sdk`."""
