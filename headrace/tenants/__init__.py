"""Accounts, Solutions and their resources; the database; the one way out to the network."""
