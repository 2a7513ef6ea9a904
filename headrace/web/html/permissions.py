"""Lets templates ask the route guard, so that a page offers only what its viewer may use.

The macros for buttons, menu items, tabs and links ask by themselves. They are imported without a
page's variables, so the request that is being answered is in a ContextVar.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from urllib.parse import urlsplit

from litestar.exceptions import HTTPException
from litestar.types import Method

from headrace.base.errors import Forbidden
from headrace.tenants.scope import ROLES
from headrace.web.http.request import Request, authorize

_viewer: ContextVar[Request] = ContextVar("viewer")


@contextmanager
def viewed_by(request: Request) -> Iterator[None]:
    token = _viewer.set(request)
    try:
        yield
    finally:
        _viewer.reset(token)


def _is_allowed(method: Method, url: str) -> bool:
    """False only if the guard is sure to refuse. It alone knows the viewer's role outside the
    Solution or tenant that the page is in."""
    request, address = _viewer.get(), urlsplit(str(url))
    if address.netloc or not address.path.startswith("/"):
        return True
    try:
        _, handler, _, named, _ = request.app.asgi_router.handle_routing(address.path, method)
    except HTTPException:
        return True
    if handler.opt["needs"] == "platform_admin":
        return request.person.platform_admin
    here = getattr(request, "here", None)
    if here is None or handler.opt["needs"] not in ROLES:
        return True
    place = {"tenant": here.tenant.slug, "solution": here.within and here.within.slug}
    if any(named.get(key, slug) != slug for key, slug in place.items()):
        return True
    in_solution = "solution" in named or "run_id" in named
    try:
        authorize(here if in_solution else replace(here, within=None), handler.opt)
    except Forbidden:
        return False
    return True


def may_open(url: str) -> bool:
    return _is_allowed("GET", url)


def may_post(url: str) -> bool:
    return _is_allowed("POST", url)
