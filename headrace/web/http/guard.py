"""The one guard. Every route says what it needs with `opt=needs(...)`, or the app does not start.

The path decides the Scope: `{tenant}` on pages, then `{solution}` or `{run_id}`.
"""

from typing import Any, Literal
from urllib.parse import urlsplit

from litestar.handlers import BaseRouteHandler

from headrace.base.errors import Forbidden, Unauthorized
from headrace.engine.runs.reading import enter_run
from headrace.tenants import access
from headrace.tenants.scope import Role, Scope
from headrace.web.http.request import Request

API = "/api/v1"
COOKIE = "headrace_sign_in"
TENANT_HEADER = "x-headrace-tenant"
"""Lets the pages' own scripts call the API as the person who is signed in."""
WHOLE_TENANT = {"whole_tenant": True}
"""For the `opt` of a page that lies under a Solution and concerns them all. It keeps out those
whose role is limited by Solution, as does any route for admins that names no Solution."""
_NOT_FOR_TOKENS = {
    "platform_admin": "This is for a platform admin who is signed in.",
    "person": "This is for a person who is signed in, not for an API token.",
}


def needs(who: Role | Literal["platform_admin", "person", "visitor", "anyone"]) -> dict[str, Any]:
    """A role; `person` for anyone signed in; `visitor` for a page of ours that needs no sign-in;
    `anyone` for an address that outsiders call and that checks its own credentials;
    `platform_admin` for what crosses tenants, which no token opens."""
    return {"needs": who}


async def guard(request: Request, handler: BaseRouteHandler) -> None:
    """For every route but those for `anyone`."""
    who = handler.opt["needs"]
    is_api = request.scope["path"].startswith(API + "/")
    if is_api and TENANT_HEADER not in request.headers:
        scope = await by_token(request)
        if who in _NOT_FOR_TOKENS:
            raise Forbidden(_NOT_FOR_TOKENS[who])
    else:
        _refuse_other_sites(request)
        if who == "visitor":
            return
        platform = request.engine.platform
        person = await access.signed_in(platform, cookie_of(request))
        if person is None:
            raise Unauthorized("Sign in first.", "signed_out")
        request.person = person
        if who == "platform_admin" and not person.platform_admin:
            raise Forbidden(_NOT_FOR_TOKENS[who])
        if who in ("person", "platform_admin"):
            return
        tenant = request.headers[TENANT_HEADER] if is_api else request.path_params["tenant"]
        scope = await access.member_scope(platform, person, tenant)
    if "solution" in request.path_params and "makes_solution" not in handler.opt:
        scope = await access.enter_solution(scope, request.path_params["solution"])
    elif "run_id" in request.path_params:
        scope = await enter_run(scope, request.path_params["run_id"])
    scope.require(who)
    if "whole_tenant" in handler.opt or (scope.within is None and who in ("admin", "owner")):
        scope.require_whole_tenant()
    request.here = scope


def cookie_of(request: Request) -> str:
    return request.cookies.get(COOKIE, "")


async def by_token(request: Request) -> Scope:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        raise Unauthorized("Send an API token as 'Authorization: Bearer TOKEN'.")
    return await access.token_scope(request.engine.platform, token.strip())


def _refuse_other_sites(request: Request) -> None:
    """Browsers say where a request comes from, and a page cannot forge that."""
    if request.method in ("GET", "HEAD"):
        return
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    hosts = (request.headers.get("host"), urlsplit(request.engine.platform.base_url).netloc)
    if site is not None:
        ours = site in ("same-origin", "none")
    else:
        ours = origin is None or origin.partition("://")[2] in hosts
    if not ours:
        raise Forbidden("The request came from another site.", "cross_site")
