"""The account of the person who is signed in."""

from litestar import get, post
from litestar.params import FromPath

from headrace.features.administration import editables
from headrace.features.administration.account_schemas import own_sign_ins
from headrace.tenants import access, accounts, members, solutions, two_step
from headrace.web.html.rendering import TENANT, Page, redirect, render
from headrace.web.http.request import Request, needs
from headrace.web.middleware.preconditions import edits

_PERSON = needs("person")
_BROWSERS = {"Edg/": "Edge", "Firefox/": "Firefox", "Chrome/": "Chrome", "Safari/": "Safari"}
_SYSTEMS = {"Android": "Android", "like Mac": "iOS", "Mac": "macOS", "Windows": "Windows"}


def _browser_name(user_agent: str) -> str:
    def first(names: dict[str, str]) -> str:
        return next((name for marker, name in names.items() if marker in user_agent), "")

    parts = (first(_BROWSERS), first(_SYSTEMS | {"Linux": "Linux"}))
    return " on ".join(filter(None, parts)) or user_agent[:40] or "Unknown"


@get("/account", opt=_PERSON)
async def account(request: Request) -> Page:
    platform, person = request.platform, request.person
    sign_ins = (
        [] if person.only_tenant else await own_sign_ins(platform, person, request.session_cookie)
    )
    return render(
        request,
        "account/account.html",
        tenants=await solutions.tenants_of(platform, person),
        roles={each.tenant.id: each.role for each in await access.tenant_scopes(platform, person)},
        may_create_tenant=members.may_create_tenant(platform, person),
        has_password=await accounts.has_password(platform, person),
        codes_left=await two_step.recovery_codes_left(platform, person),
        sign_ins=[each | {"browser": _browser_name(each["browser"])} for each in sign_ins],
    )


@post("/account", opt=_PERSON | edits(editables.ACCOUNT))
async def rename_account(request: Request) -> Page:
    await accounts.rename(request.platform, request.person, (await request.form_data())["name"])
    return redirect(request, "/account", "Saved.")


@post("/account/password", opt=_PERSON)
async def change_password(request: Request) -> Page:
    posted, platform = await request.form_data(), request.platform
    given = (posted["password"], posted["new_password"])
    await accounts.change_password(platform, request.person, *given, request.session_cookie)
    message = "Your password is changed. Your other sign-ins have ended."
    return redirect(request, "/account", message)


@post("/account/sign-ins/{sign_in_id:str}/end", opt=_PERSON)
async def end_sign_in(request: Request, sign_in_id: FromPath[str]) -> Page:
    await accounts.end_sign_in(request.platform, request.person, sign_in_id)
    return redirect(request, "/account", "That sign-in has ended.")


@post("/account/sign-ins/end", opt=_PERSON)
async def sign_out_everywhere(request: Request) -> Page:
    await accounts.sign_out_everywhere(request.platform, request.person)
    return redirect(request, "/sign-in", "You are signed out everywhere.")


@get("/account/two-step", opt=_PERSON)
async def offer_two_step(request: Request) -> Page:
    import segno

    if await two_step.recovery_codes_left(request.platform, request.person) is not None:
        message = "Two-step sign-in is on. If you did not keep the recovery codes, make new ones."
        return redirect(request, "/account", message)
    offer = two_step.offer(request.person)
    qr_code = segno.make(offer.uri).svg_data_uri(scale=4, light="white")
    return render(request, "account/two_step.html", secret=offer.secret, picture=qr_code)


@post("/account/two-step", opt=_PERSON, status_code=200)
async def enable_two_step(request: Request) -> Page:
    posted, platform = await request.form_data(), request.platform
    given = (posted["password"], posted["secret"], posted["code"])
    codes = await two_step.turn_on(platform, request.person, *given, request.session_cookie)
    return render(request, "account/recovery_codes.html", codes=codes)


@post("/account/two-step/codes", opt=_PERSON, status_code=200)
async def renew_recovery_codes(request: Request) -> Page:
    posted, platform = await request.form_data(), request.platform
    given = (posted["password"], posted["code"])
    codes = await two_step.renew_recovery_codes(platform, request.person, *given)
    return render(request, "account/recovery_codes.html", codes=codes)


@post("/account/two-step/off", opt=_PERSON)
async def disable_two_step(request: Request) -> Page:
    posted, platform = await request.form_data(), request.platform
    await two_step.turn_off(platform, request.person, posted["password"], posted["code"])
    return redirect(request, "/account", "Two-step sign-in is off.")


@get("/account/tenants", opt=_PERSON)
async def new_tenant(request: Request) -> Page:
    return render(request, "account/new_tenant.html")


@post("/account/tenants", opt=_PERSON)
async def create_own_tenant(request: Request) -> Page:
    name = (await request.form_data())["name"]
    tenant = await members.create_own_tenant(request.platform, request.person, name)
    return redirect(request, f"/t/{tenant.slug}")


@post(TENANT + "/leave", opt=needs("viewer"))
async def leave_tenant(request: Request) -> Page:
    await members.leave(request.here)
    return redirect(request, "/account", f"You have left {request.here.tenant.name}.")
