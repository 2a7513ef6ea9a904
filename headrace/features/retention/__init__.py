"""Deletes the runs that are older than their Solution keeps them."""
