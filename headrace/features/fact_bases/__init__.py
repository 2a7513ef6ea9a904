"""Fact Bases: PostgreSQL databases in which tenants keep their own tables and run SQL."""
