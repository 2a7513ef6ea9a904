"""Addresses that outsiders call. Every route handler in these modules is served."""
