"""Connections: an address and its credentials, lent to one step at a time."""
