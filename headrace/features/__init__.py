"""A folder for each feature, with its own steps, triggers, tables and hooks."""
