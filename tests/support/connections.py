"""Connections and Variables, for tests that need one."""

from tests.support.api import ok


def connect(api, url, auth=None, slug="crm", kind="http", **more):
    """Saves a Connection, and gives it as the API shows it."""
    settings = {"kind": kind, "url": url} | ({"auth": auth} if auth else {}) | more
    return ok(api.put(f"{api.s}/connections/{slug}", json=settings))


def variable(api, name, value=None, **more):
    given = more if value is None else more | {"value": value}
    return ok(api.put(f"{api.s}/variables/{name}", json=given))
