"""Signing in and out: password, two-step, single sign-on, invitations, reset and sign-up."""

import re
from urllib.parse import quote

from litestar import HttpMethod, get, post, route
from litestar.background_tasks import BackgroundTask
from litestar.params import FromPath

from headrace.base.errors import Invalid, NotFound, Refusal, TooMany, Unauthorized
from headrace.engine.dispatch.events import announce_member
from headrace.features.mail.account_mail import send_account_link
from headrace.features.mail.mailer import has_mail_server
from headrace.tenants import (
    access,
    account_links,
    accounts,
    invitations,
    oidc,
    single_sign_on,
    two_step,
)
from headrace.tenants.scope import Person
from headrace.tenants.tables import User
from headrace.web.html.rendering import Page, keep_form, redirect, render
from headrace.web.http.request import COOKIE, Request, needs
from headrace.web.middleware.receipts import ONE_TIME_LINK

_GET_POST = [HttpMethod.GET, HttpMethod.POST]
_FORM_ERRORS = (Invalid, Unauthorized, TooMany)
_LOCAL_PATH = re.compile(r"/(?!/)[!-\[\]-~]{0,1500}")
"""Browsers read `//host` and `/\\host` as another site, and drop tabs and line breaks first."""
_SSO_COOKIE = "headrace_sso"
_TRIES_PER_CLIENT = (300, 300)
"""Limits password spraying. Each rate is a count and a number of seconds."""
_EMAILS_PER_ADDRESS = (3, 3600)
_EMAILS_PER_CLIENT = (30, 3600)


def _next_path(request: Request, otherwise: str = "/") -> str:
    asked = request.query_params.get("next", "")
    return asked if _LOCAL_PATH.fullmatch(asked) else otherwise


def _set_cookie(
    request: Request, page: Page, name: str, value: str, seconds: int, path: str = "/"
) -> None:
    secure = request.platform.base_url.startswith("https:")
    page.set_cookie(name, value, max_age=seconds, path=path, httponly=True, secure=secure)


async def _start_session(request: Request, person: Person, to: str) -> Page:
    platform, page = request.platform, redirect(request, to)
    browser, client = request.headers.get("user-agent", ""), request.client
    await accounts.close_sign_in(platform, request.session_cookie)
    cookie = await accounts.open_sign_in(platform, person, browser, client.host if client else "")
    _set_cookie(request, page, COOKIE, cookie, accounts.session_days(person) * 86400)
    return page


async def _after_first_step(request: Request, user: User, to: str) -> Page:
    """Start the session, or ask for the two-step code if the account has one."""
    if not user.totp_secret:
        return await _start_session(request, accounts.person_of(user), to)
    ticket = two_step.ticket_for(request.platform, user)
    return await _entry_page(request, "second_step", None, ticket=ticket, to=to)


async def _entry_page(request: Request, name: str, error: Refusal | None, **more: object) -> Page:
    keep_form(request, error)
    status, posted = error.status if error else 200, await request.form_data()
    return render(request, f"entry/{name}.html", status, error=error, posted=posted, **more)


async def _password_page(request: Request, error: Refusal | None) -> Page:
    """With a link to the provider of the tenant that the person is on their way to."""
    to, platform = _next_path(request), request.platform
    tenant = re.match(r"/t/([^/?]+)", to)
    sso = tenant and await single_sign_on.find_provider(platform, tenant[1])
    person = await access.signed_in(platform, request.session_cookie)
    opened = await access.tenant_scopes(platform, person) if person and tenant else []
    shut_out = person and tenant and tenant[1] not in [each.tenant.slug for each in opened]
    about = {"to": to, "tenant": sso and sso.tenant, "signed_in_as": shut_out and person}
    if shut_out and sso and sso.settings.required and request.method == "GET":
        return render(request, "entry/provider_needed.html", 200, **about)
    return await _entry_page(request, "sign_in", error, **about)


@route("/sign-in", http_method=_GET_POST, opt=needs("visitor"))
async def sign_in(request: Request) -> Page:
    if request.method == "GET":
        return await _password_page(request, None)
    posted, platform = await request.form_data(), request.platform
    host = request.client and request.client.host
    try:
        await accounts.throttle(platform, f"tries/{host}", _TRIES_PER_CLIENT, "tries")
        user = await accounts.verify_password(platform, posted["email"], posted["password"])
    except _FORM_ERRORS as error:
        return await _password_page(request, error)
    return await _after_first_step(request, user, _next_path(request))


@route("/sign-in/code", http_method=_GET_POST, opt=needs("visitor"))
async def second_step(request: Request) -> Page:
    posted, to = await request.form_data(), _next_path(request)
    if request.method == "GET":
        return redirect(request, f"/sign-in?next={quote(to)}")
    try:
        user = await two_step.second_step(request.platform, posted["ticket"], posted["code"])
    except Unauthorized as error:
        return await _password_page(request, error)
    except _FORM_ERRORS as error:
        return await _entry_page(request, "second_step", error, ticket=posted["ticket"], to=to)
    return await _start_session(request, accounts.person_of(user), to)


@post("/sign-out", opt=needs("visitor"))
async def sign_out(request: Request) -> Page:
    await accounts.close_sign_in(request.platform, request.session_cookie)
    page = redirect(request, "/sign-in", "You are signed out.")
    page.delete_cookie(COOKIE)
    return page


@route("/sso", http_method=_GET_POST, opt=needs("visitor"))
async def find_provider(request: Request) -> Page:
    if request.method == "GET":
        return render(request, "entry/find_provider.html")
    slug = (await request.form_data())["tenant"].strip().lower()
    await single_sign_on.get_provider(request.platform, slug)
    return redirect(request, f"/sso/{slug}")


@get("/sso/{slug:str}", opt=needs("visitor"))
async def go_to_provider(request: Request, slug: FromPath[str]) -> Page:
    platform = request.platform
    sso = await single_sign_on.get_provider(platform, slug)
    url, pending = await oidc.begin(platform, sso.provider, _next_path(request, f"/t/{slug}"))
    page = redirect(request, url)
    _set_cookie(request, page, _SSO_COOKIE, pending, oidc.PENDING_SECONDS, f"/sso/{slug}")
    return page


@get("/sso/{slug:str}/callback", opt=needs("visitor"))
async def back_from_provider(request: Request, slug: FromPath[str]) -> Page:
    platform, pending = request.platform, request.cookies.get(_SSO_COOKIE, "")
    sso = await single_sign_on.get_provider(platform, slug)
    proof = await oidc.finish(platform, sso.provider, pending, dict(request.query_params))
    person, joined = await single_sign_on.sign_in_member(platform, sso, proof)
    if joined:
        await announce_member(request.engine, person, slug)
    page = await _start_session(request, person, proof.note)
    page.delete_cookie(_SSO_COOKIE, f"/sso/{slug}")
    return page


@route("/setup/{token:str}", http_method=_GET_POST, opt=needs("visitor") | ONE_TIME_LINK)
async def set_up(request: Request, token: FromPath[str]) -> Page:
    platform, posted = request.platform, await request.form_data()
    if request.method == "GET":
        await invitations.check_set_up(platform, token)
        return await _entry_page(request, "set_up", None)
    try:
        user, tenant = await invitations.set_up(
            platform, token, posted["tenant"], posted["email"], posted["name"], posted["password"]
        )
    except _FORM_ERRORS as error:
        return await _entry_page(request, "set_up", error)
    return await _after_first_step(request, user, f"/t/{tenant}")


@route("/invite/{token:str}", http_method=_GET_POST, opt=needs("visitor") | ONE_TIME_LINK)
async def accept_invitation(request: Request, token: FromPath[str]) -> Page:
    platform, posted = request.platform, await request.form_data()
    invitation, tenant, _, proof = await invitations.describe(platform, token)
    sso = await single_sign_on.find_provider(platform, tenant.slug)
    if sso and sso.settings.required and invitation.role != "owner":
        return render(request, "entry/provider_only.html", tenant=tenant, invitation=invitation)
    about = {"invitation": invitation, "tenant": tenant, "proof": proof, "provider": bool(sso)}
    if request.method == "GET":
        return await _entry_page(request, "invitation", None, **about)
    try:
        given = posted["name"], posted["password"], posted["new_password"]
        user, joined = await invitations.accept(platform, token, *given)
    except _FORM_ERRORS as error:
        return await _entry_page(request, "invitation", error, **about)
    if joined:
        await announce_member(request.engine, accounts.person_of(user), tenant.slug)
    return await _after_first_step(request, user, f"/t/{tenant.slug}")


def _require_open_sign_up(request: Request) -> None:
    if not request.platform.open_sign_up:
        raise NotFound("This server has no open sign-up. Ask an admin for an invitation.")


async def _request_link(request: Request, signing_up: bool) -> Page:
    """The answer is the same whether or not the address has an account."""
    platform, host = request.platform, request.client and request.client.host
    if not has_mail_server(platform):
        return render(request, "entry/no_mail.html")
    if request.method == "GET":
        return await _entry_page(request, "address", None, signing_up=signing_up)
    try:
        email = accounts.checked_email((await request.form_data())["email"])
        await accounts.throttle(platform, f"links/{host}", _EMAILS_PER_CLIENT, "emails")
        await accounts.throttle(
            platform, f"link/{email}", _EMAILS_PER_ADDRESS, "emails to this address"
        )
    except _FORM_ERRORS as error:
        return await _entry_page(request, "address", error, signing_up=signing_up)
    page = render(request, "entry/sent.html", email=email, signing_up=signing_up)
    page.background = BackgroundTask(send_account_link, platform, email, signing_up)
    return page


@route("/reset", http_method=_GET_POST, opt=needs("visitor"))
async def ask_for_reset(request: Request) -> Page:
    return await _request_link(request, signing_up=False)


@route("/sign-up", http_method=_GET_POST, opt=needs("visitor"))
async def ask_to_sign_up(request: Request) -> Page:
    _require_open_sign_up(request)
    return await _request_link(request, signing_up=True)


@route("/reset/{token:str}", http_method=_GET_POST, opt=needs("visitor") | ONE_TIME_LINK)
async def reset_password(request: Request, token: FromPath[str]) -> Page:
    platform, posted = request.platform, await request.form_data()
    email = await account_links.address_of(platform, "reset", token)
    if request.method == "GET":
        return await _entry_page(request, "reset", None, email=email)
    try:
        user = await account_links.reset_password(platform, token, posted["password"])
    except _FORM_ERRORS as error:
        return await _entry_page(request, "reset", error, email=email)
    return await _after_first_step(request, user, "/")


@route("/sign-up/{token:str}", http_method=_GET_POST, opt=needs("visitor") | ONE_TIME_LINK)
async def sign_up(request: Request, token: FromPath[str]) -> Page:
    _require_open_sign_up(request)
    platform, posted = request.platform, await request.form_data()
    email = await account_links.address_of(platform, "sign-up", token)
    if request.method == "GET":
        return await _entry_page(request, "sign_up", None, email=email)
    try:
        user, tenant = await account_links.sign_up(
            platform, token, posted["tenant"], posted["name"], posted["password"]
        )
    except _FORM_ERRORS as error:
        return await _entry_page(request, "sign_up", error, email=email)
    return await _after_first_step(request, user, f"/t/{tenant.slug}")
