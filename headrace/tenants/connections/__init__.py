"""Connections: the addresses and credentials of other services."""
