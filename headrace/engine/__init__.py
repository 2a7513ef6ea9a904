"""Flows, and the running of them."""
