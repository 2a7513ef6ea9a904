"""Fact Bases: PostgreSQL databases that tenants query, and what runs their SQL."""
