"""The request and response classes, the route guard and the HTTP protocol."""
