"""Deletes each Solution's runs once they are older than it wants to keep them."""
