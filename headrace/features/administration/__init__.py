"""A tenant's quotas, export and deletion, and the API's schemas for what `tenants/` stores."""
