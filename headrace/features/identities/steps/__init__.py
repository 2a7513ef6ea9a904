"""The steps for Identities."""
