"""The HTTP request step, and the paging of its answers."""
