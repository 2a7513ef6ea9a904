"""Who may call the gateway: API tokens, end users' sign-ins, LaunchPad keys, and CORS.

Cookies are never allowed with a cross-origin call.
"""

import time
from collections.abc import Awaitable, Callable

from litestar import Response

from headrace.base.database import UNAVAILABLE
from headrace.base.errors import Refusal, Unauthorized
from headrace.engine.runs.reading import CHECK_EVERY
from headrace.features.gateway import launchpads
from headrace.features.gateway.external_callers import ExternalCaller
from headrace.features.identities import sign_ins
from headrace.tenants.scope import Scope
from headrace.web.errors import as_refusal
from headrace.web.http.request import Request, authenticate_token
from headrace.web.http.responses import ApiResponse, problem_response
from headrace.web.public.deliveries import headers_of


async def authenticate(request: Request) -> Scope | ExternalCaller:
    """A cookie never counts, so another site cannot call in an end user's name."""
    pool, bearer = request.platform.db.pool, request.bearer_token or ""
    user, launchpad, key = None, None, request.headers.get("x-api-key", "").strip()
    if bearer.startswith(sign_ins.PREFIX):
        if (user := await sign_ins.end_user(pool, bearer)) is None:
            raise Unauthorized("The sign-in is unknown or has ended.")
    elif bearer.startswith(launchpads.PREFIX):
        key = bearer
    elif bearer or not key:
        return await authenticate_token(request)
    if key and (launchpad := await launchpads.by_key(pool, key)) is None:
        raise Unauthorized("The LaunchPad key is unknown, or has been replaced.")
    return ExternalCaller(user, launchpad)


async def still_authorized(
    request: Request, admit: Callable[[Scope | ExternalCaller], object]
) -> bool:
    """For a caller who waits. `admit` raises a Refusal if the call is no longer theirs to make."""
    try:
        admit(await authenticate(request))
    except UNAVAILABLE:
        return True
    except Refusal:
        return False
    return True


def needs_recheck(checked_at: float) -> bool:
    """Whether a caller has waited so long that their credential must be checked again."""
    return time.monotonic() - checked_at > CHECK_EVERY


def caller_id(caller: Scope | ExternalCaller) -> str:
    """What an Idempotency-Key and a polling address belong to."""
    if isinstance(caller, ExternalCaller):
        return caller.id
    return caller.token.id if caller.token else ""


def allow_origin(response: ApiResponse, sent: dict[str, str], method: str) -> None:
    headers = response.headers
    headers["access-control-allow-origin"] = sent["origin"]
    headers["vary"] = ", ".join(filter(None, [headers.get("vary"), "origin"]))
    if "access-control-request-method" in sent:
        headers["access-control-allow-methods"] = method
        headers["access-control-allow-headers"] = sent.get("access-control-request-headers", "")
        headers["access-control-max-age"] = "600"
    else:
        headers["access-control-expose-headers"] = "*"


async def for_any_origin(
    request: Request, methods: str, handle: Callable[[], Awaitable[ApiResponse]]
) -> ApiResponse:
    """Answer a preflight, or call `handle`. Any site may read the response, an error too."""
    try:
        response = Response(b"", status_code=204) if request.method == "OPTIONS" else await handle()
    except Exception as error:
        response = problem_response(as_refusal(error))
    response.headers["cache-control"] = "no-store"
    if "origin" in (headers := headers_of(request)):
        allow_origin(response, headers, methods)
    return response
