"""Runs the Python of Function steps, apart from the server."""
