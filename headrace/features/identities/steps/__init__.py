"""The steps that manage an Identity's members and domains."""
