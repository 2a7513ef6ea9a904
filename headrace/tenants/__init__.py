"""Tenants, Solutions and people: who may reach what, with which credentials and quotas."""
