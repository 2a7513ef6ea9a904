"""Work that is done around every request."""
