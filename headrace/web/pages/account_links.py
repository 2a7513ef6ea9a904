"""Password reset and sign-up, each by a link in an email."""

from litestar import route
from litestar.background_tasks import BackgroundTask
from litestar.params import FromPath

from headrace.base.errors import NotFound
from headrace.features.mail.account_mail import send_account_link
from headrace.features.mail.mailer import has_mail_server
from headrace.tenants import account_links, accounts
from headrace.web.html.rendering import Page, render
from headrace.web.http.guard import needs
from headrace.web.http.request import Request
from headrace.web.pages.sign_in import FORM, MISTAKES, admit, ask

_PER_ADDRESS = (3, 3600)
_PER_CLIENT = (30, 3600)


def _require_open_sign_up(request: Request) -> None:
    if not request.engine.platform.open_sign_up:
        raise NotFound("This server has no open sign-up. Ask an admin for an invitation.")


async def _ask_address(request: Request, signing_up: bool) -> Page:
    """The answer is the same whether or not the address has an account."""
    platform, client = request.engine.platform, request.client
    if not has_mail_server(platform):
        return render(request, "entry/no_mail.html")
    if request.method == "GET":
        return await ask(request, "address", None, signing_up=signing_up)
    try:
        email = accounts.checked_email((await request.form_data())["email"])
        await accounts.throttle(platform, f"links/{client and client.host}", _PER_CLIENT, "emails")
        await accounts.throttle(platform, f"link/{email}", _PER_ADDRESS, "emails to this address")
    except MISTAKES as mistake:
        return await ask(request, "address", mistake, signing_up=signing_up)
    page = render(request, "entry/sent.html", email=email, signing_up=signing_up)
    page.background = BackgroundTask(send_account_link, platform, email, signing_up)
    return page


@route("/reset", http_method=FORM, opt=needs("visitor"))
async def ask_for_reset(request: Request) -> Page:
    return await _ask_address(request, signing_up=False)


@route("/sign-up", http_method=FORM, opt=needs("visitor"))
async def ask_to_sign_up(request: Request) -> Page:
    _require_open_sign_up(request)
    return await _ask_address(request, signing_up=True)


@route("/reset/{token:str}", http_method=FORM, opt=needs("visitor"))
async def reset_password(request: Request, token: FromPath[str]) -> Page:
    platform, typed = request.engine.platform, await request.form_data()
    email = await account_links.address_of(platform, "reset", token)
    if request.method == "GET":
        return await ask(request, "reset", None, email=email)
    try:
        user = await account_links.reset_password(platform, token, typed["password"])
    except MISTAKES as mistake:
        return await ask(request, "reset", mistake, email=email)
    return await admit(request, user, "/")


@route("/sign-up/{token:str}", http_method=FORM, opt=needs("visitor"))
async def sign_up(request: Request, token: FromPath[str]) -> Page:
    _require_open_sign_up(request)
    platform, typed = request.engine.platform, await request.form_data()
    email = await account_links.address_of(platform, "sign-up", token)
    if request.method == "GET":
        return await ask(request, "sign_up", None, email=email)
    try:
        user, tenant = await account_links.sign_up(
            platform, token, typed["tenant"], typed["name"], typed["password"]
        )
    except MISTAKES as mistake:
        return await ask(request, "sign_up", mistake, email=email)
    return await admit(request, user, f"/t/{tenant.slug}")
