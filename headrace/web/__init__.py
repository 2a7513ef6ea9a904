"""HTTP only: pages, the REST API and public addresses."""
