"""Rendering pages: templates, their filters, the sidebar and static files."""
