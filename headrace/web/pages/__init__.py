"""A module for each screen. Every route handler in these modules is served."""
