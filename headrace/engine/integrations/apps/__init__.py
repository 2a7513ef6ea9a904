"""The built-in Integrations, one module each."""
