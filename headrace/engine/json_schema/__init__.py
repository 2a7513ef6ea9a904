"""Users' JSON Schemas: checking a schema, and validating a value against one."""
