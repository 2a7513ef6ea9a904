"""Backups: one zip file with the databases, the files on disk and the key."""
