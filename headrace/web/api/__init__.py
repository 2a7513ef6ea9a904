"""The REST API. Every route handler in these modules is served under /api/v1."""
