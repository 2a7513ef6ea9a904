"""The ways in and out: sign-in, a new server's set-up link, and invitations."""

import re

from litestar import HttpMethod, post, route
from litestar.params import FromPath

from headrace.base.errors import Invalid, TooMany, Unauthorized
from headrace.engine.events import announce_member
from headrace.tenants import accounts, invitations
from headrace.tenants.scope import Person
from headrace.tenants.tables import User
from headrace.web.guard import COOKIE, needs
from headrace.web.rendering import Page, redirect, render
from headrace.web.request import Call

_FORM = [HttpMethod.GET, HttpMethod.POST]
_MISTAKES = (Invalid, Unauthorized, TooMany)
_OWN_PATH = re.compile(r"/(?!/)[!-\[\]-~]*")
"""Browsers read `//host` and `/\\host` as another site, and drop tabs and line breaks first."""


async def admit(request: Call, user: User, to: str) -> Page:
    platform, page = request.engine.platform, redirect(request, to)
    page.set_cookie(
        COOKIE,
        await accounts.open_sign_in(platform, user.id),
        max_age=accounts.SIGN_IN_DAYS * 86400,
        httponly=True,
        secure=platform.base_url.startswith("https:"),
    )
    return page


async def _ask(
    request: Call, name: str, mistake: Invalid | Unauthorized | TooMany | None, **more: object
) -> Page:
    status, typed = mistake.status if mistake else 200, await request.typed()
    return render(request, f"entry/{name}.html", status, mistake=mistake, typed=typed, **more)


@route("/sign-in", http_method=_FORM, opt=needs("visitor"))
async def sign_in(request: Call) -> Page:
    if request.method == "GET":
        return await _ask(request, "sign_in", None)
    typed, back = await request.typed(), request.query_params.get("next", "")
    try:
        platform = request.engine.platform
        user = await accounts.verify_password(platform, typed["email"], typed["password"])
    except _MISTAKES as mistake:
        return await _ask(request, "sign_in", mistake)
    return await admit(request, user, back if _OWN_PATH.fullmatch(back) else "/")


@post("/sign-out", opt=needs("visitor"))
async def sign_out(request: Call) -> Page:
    await accounts.close_sign_in(request.engine.platform, request.cookies.get(COOKIE, ""))
    page = redirect(request, "/sign-in", "You are signed out.")
    page.delete_cookie(COOKIE)
    return page


@route("/setup/{token:str}", http_method=_FORM, opt=needs("visitor"))
async def set_up(request: Call, token: FromPath[str]) -> Page:
    platform, typed = request.engine.platform, await request.typed()
    if request.method == "GET":
        await invitations.check_set_up(platform, token)
        return await _ask(request, "set_up", None)
    try:
        user, tenant = await invitations.set_up(
            platform, token, typed["tenant"], typed["email"], typed["name"], typed["password"]
        )
    except _MISTAKES as mistake:
        return await _ask(request, "set_up", mistake)
    return await admit(request, user, f"/t/{tenant}")


@route("/invite/{token:str}", http_method=_FORM, opt=needs("visitor"))
async def accept_invitation(request: Call, token: FromPath[str]) -> Page:
    platform, typed = request.engine.platform, await request.typed()
    invitation, tenant, known = await invitations.describe(platform, token)
    about = {"invitation": invitation, "tenant": tenant, "known": known}
    if request.method == "GET":
        return await _ask(request, "invitation", None, **about)
    try:
        user, slug = await invitations.accept(platform, token, typed["name"], typed["password"])
    except _MISTAKES as mistake:
        return await _ask(request, "invitation", mistake, **about)
    await announce_member(request.engine, Person(user.id, user.email, user.name), slug)
    return await admit(request, user, f"/t/{slug}")
