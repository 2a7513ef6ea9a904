"""Request handling that more than one of api, pages and public needs."""
