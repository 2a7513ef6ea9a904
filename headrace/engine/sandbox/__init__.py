"""Runs the Python of Function steps in separate processes."""
