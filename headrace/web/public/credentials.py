"""Authenticates gateway callers: by API token, an end user's sign-in or a LaunchPad's key."""

import time
from collections.abc import Callable

from headrace.base.database import UNAVAILABLE
from headrace.base.errors import Refusal, Unauthorized
from headrace.engine.runs.reading import CHECK_EVERY
from headrace.features.gateway import launchpads
from headrace.features.gateway.external_callers import ExternalCaller
from headrace.features.identities import sign_ins
from headrace.tenants.scope import Scope
from headrace.web.http.request import Request, authenticate_token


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
