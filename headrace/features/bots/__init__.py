"""Bots: senders in chat services."""
