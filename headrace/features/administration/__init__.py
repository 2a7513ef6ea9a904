"""Managing a tenant as a whole: its members, settings, quotas, export and deletion."""
