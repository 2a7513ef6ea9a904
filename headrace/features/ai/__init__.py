"""Calls to language models. `asking.ask` makes one, and accounts for it."""
