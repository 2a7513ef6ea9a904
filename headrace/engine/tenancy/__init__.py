"""Work on all that a tenant or a Solution holds: measuring, retention, export and deletion."""
