"""The Teams connector."""
