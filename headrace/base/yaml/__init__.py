"""Reads and writes YAML 1.2 as JSON values."""
