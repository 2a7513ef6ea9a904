"""Headrace, a multi-tenant workflow server."""
