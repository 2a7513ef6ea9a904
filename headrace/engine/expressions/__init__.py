"""The language inside `{{ }}`: data, never code."""
