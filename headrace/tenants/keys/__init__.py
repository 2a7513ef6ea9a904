"""Which key an installation's secrets are sealed under, and changing it."""
