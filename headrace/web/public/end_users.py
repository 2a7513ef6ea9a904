"""What the pages for a Solution's end users share: their addresses, cookie and refusals."""

from typing import Any

from litestar import Response

from headrace.base.errors import NotFound, Refusal
from headrace.features.identities import sign_ins
from headrace.features.identities.sign_ins import EndUser
from headrace.features.identities.store import no_such_page, public_path, scope_at
from headrace.features.identities.tables import Identity
from headrace.tenants.scope import R, Scope
from headrace.web.errors import ask_to_sign_in, handle_exception
from headrace.web.html.rendering import Page, from_htmx, render
from headrace.web.http.request import Request, needs

GO = "/go/{tenant:str}/{solution:str}"


class SignedOut(Refusal):
    """Its message is the address to sign in at."""


def _error_page(request: Request, refusal: Refusal) -> Response[Any]:
    """Leads back to the LaunchPad or the Identity, never to the platform."""
    if isinstance(refusal, SignedOut):
        return ask_to_sign_in(request, refusal.message)
    if from_htmx(request):
        return handle_exception(request, refusal)
    home = "/".join(request.url.path.split("/")[:6])
    return render(request, "end_users/refused.html", refusal.status, refusal=refusal, home=home)


FOR_END_USERS: dict[str, Any] = {
    "opt": needs("visitor"),
    "exception_handlers": {Refusal: _error_page},
    "status_code": 200,
}


async def load_resource(request: Request, kind: type[R]) -> tuple[Scope, R]:
    """The Identity or LaunchPad that the path names as `{slug}`."""
    given = request.path_params
    scope = await scope_at(request.platform, given["tenant"], given["solution"])
    try:
        return scope, await scope.read(kind, given["slug"])
    except NotFound:
        raise no_such_page() from None


def _cookie(identity: str) -> str:
    return f"headrace_id_{identity}"


async def signed_in_user(request: Request, scope: Scope, identity: str) -> EndUser | None:
    return await sign_ins.end_user_of(scope, identity, request.cookies.get(_cookie(identity), ""))


def set_cookie(page: Page, scope: Scope, name: str, value: str, seconds: int) -> Page:
    secure, path = scope.platform.base_url.startswith("https:"), public_path(scope)
    page.set_cookie(name, value, max_age=seconds, path=path, httponly=True, secure=secure)
    return page


async def replace_sign_in(
    request: Request, page: Page, scope: Scope, identity: Identity, token: str
) -> Page:
    """End this browser's sign-in, and keep `token` in its place unless that is empty."""
    name = _cookie(identity.slug)
    await sign_ins.close_sign_in(scope.db, request.cookies.get(name, ""))
    return set_cookie(page, scope, name, token, sign_ins.HOURS * 3600 if token else 0)
