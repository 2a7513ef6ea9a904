"""What is kept about a tenant as a whole: its audit log, its quotas and its retention."""
