"""Users' JSON Schemas: whether one is sound, and whether a value fits it."""
