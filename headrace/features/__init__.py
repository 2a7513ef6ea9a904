"""One folder a feature, with its own steps, triggers, tables and hooks."""
