"""The HTTP request step."""
