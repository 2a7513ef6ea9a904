"""Identities: directories of a Solution's own end users, who are not members of its tenant."""
