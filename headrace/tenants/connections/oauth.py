"""OAuth 2 tokens. Authlib writes the requests, and the guarded client sends them.

A provider may revoke the whole grant if a refresh token is used twice. So one worker at a time
holds a lease on a Connection's token, and stores the new one before anybody uses it.
"""

import asyncio
import secrets
from contextlib import suppress
from typing import Any, cast

from headrace.base import data
from headrace.base.data import Json
from headrace.base.database import Sql
from headrace.base.errors import Conflict, Invalid, Refusal
from headrace.base.names import digest
from headrace.base.network.guard import NetworkError
from headrace.base.network.messages import Request
from headrace.base.scrubbing import LIMIT, Scrubber, can_mask
from headrace.tenants.connections.http import AuthorizationCode, OAuth
from headrace.tenants.connections.kinds import OpenConnection
from headrace.tenants.connections.store import open_connection
from headrace.tenants.connections.tables import Connection
from headrace.tenants.platform import Platform
from headrace.tenants.scope import Scope

CALLBACK = "/oauth/callback"
_ANSWER_SECONDS = 15
_CONSENT_SECONDS = 900

_OURS = "id = :id AND sealed = :sealed"
"""The Connection still has the address and credentials that it was lent with."""
_LEASE = Sql(f"""
UPDATE connections SET refreshing_until = clock_now() + interval '{_ANSWER_SECONDS + 10} seconds'
WHERE {_OURS} AND token IS NOT DISTINCT FROM :seen
    AND (refreshing_until IS NULL OR refreshing_until < clock_now())
RETURNING id
""")
_READ = Sql(f"SELECT token FROM connections WHERE {_OURS}")
_STORE = Sql(f"UPDATE connections SET token = :token, refreshing_until = NULL WHERE {_OURS}")
_RELEASE = Sql(f"""
UPDATE connections SET token = :token, refreshing_until = NULL
WHERE {_OURS} AND token IS NOT DISTINCT FROM :seen
""")

_refreshing: set[asyncio.Task[None]] = set()


def _opened(lent: OpenConnection[Any]) -> dict[str, Json]:
    token = data.decode(lent.scope.platform.cipher.open(lent.token)) if lent.token else {}
    lent.scrubber.add(token.get("access", ""), token.get("refresh") or "")
    return dict(token)


def _sealed(lent: OpenConnection[Any], token: dict[str, Json]) -> bytes:
    return lent.scope.platform.cipher.seal(data.to_text(token))


def _refresh_token(auth: OAuth, token: dict[str, Json]) -> str | None:
    given = auth.refresh_token if isinstance(auth, AuthorizationCode) else None
    return cast(str | None, token.get("refresh", given and given.get_secret_value()))


def needs_consent(lent: OpenConnection[Any]) -> bool | None:
    """None for a Connection that never does."""
    if not isinstance(auth := getattr(lent.settings, "auth", None), AuthorizationCode):
        return None
    token = _opened(lent)
    return not (_refresh_token(auth, token) or _is_good(lent, token))


def _is_good(lent: OpenConnection[Any], token: dict[str, Json]) -> bool:
    now = lent.scope.platform.clock.now()
    return "access" in token and (token["until"] is None or now < token["until"])


async def access_token(lent: OpenConnection[Any], auth: OAuth, rejected: bool) -> str:
    pool, stale = lent.scope.platform.db.pool, lent.token
    ours = {"id": lent.id, "sealed": lent.sealed}
    while True:
        token = _opened(lent)
        if "access" in token if lent.token != stale else not rejected and _is_good(lent, token):
            return str(token["access"])
        if isinstance(auth, AuthorizationCode) and not _refresh_token(auth, token):
            message = f"'{lent.slug}' is not connected. An admin must open it and press Connect."
            raise NetworkError("reconnect_needed", message)
        if await _LEASE.first(pool, **ours, seen=lent.token):
            # The step may time out or be cancelled; the new token must be stored all the same.
            _refreshing.add(task := asyncio.create_task(_refresh(lent, auth, token)))
            task.add_done_callback(_refreshing.discard)
            await asyncio.shield(task)
            continue
        if (row := await _READ.first(pool, **ours)) is None:
            message = f"'{lent.slug}' was changed while this step was using it."
            raise NetworkError("connection_changed", message, passing=True)
        if row["token"] == lent.token:
            await asyncio.sleep(0.05)
        lent.token = row["token"]


async def _refresh(lent: OpenConnection[Any], auth: OAuth, old: dict[str, Json]) -> None:
    seen, refresh = lent.token, _refresh_token(auth, old)
    try:
        if isinstance(auth, AuthorizationCode):
            new = await _fetch(lent, auth, grant_type="refresh_token", refresh_token=refresh)
        else:
            asked = auth.parameters | {"grant_type": "client_credentials", "scope": auth.scope}
            new = await _fetch(lent, auth, **asked)
        lent.token = _sealed(lent, new | {"refresh": new["refresh"] or refresh})
    except NetworkError as fault:
        if fault.code == "reconnect_needed":
            lent.token = _sealed(lent, {"refresh": None})
        raise
    finally:
        pool = lent.scope.platform.db.pool
        await _RELEASE.all(pool, id=lent.id, sealed=lent.sealed, seen=seen, token=lent.token)


async def _fetch(lent: OpenConnection[Any], auth: OAuth, /, **asked: Any) -> dict[str, Json]:
    from authlib.oauth2.auth import ClientAuth
    from authlib.oauth2.rfc6749.parameters import prepare_token_request

    platform, method = lent.scope.platform, f"client_secret_{auth.client_auth}"
    client = ClientAuth(auth.client_id, auth.client_secret.get_secret_value(), cast(Any, method))
    plain = {"content-type": "application/x-www-form-urlencoded", "accept": "application/json"}
    url, given, form = client.prepare("POST", auth.token_url, plain, prepare_token_request(**asked))
    headers = {name.lower(): value for name, value in given.items()}
    began = platform.clock.now()
    try:
        async with asyncio.timeout(_ANSWER_SECONDS):
            request = Request("POST", url, headers=headers, body=form, body_type="text")
            answer = await platform.network.http.exchange(request)
    except TimeoutError:
        message = f"The token address did not answer within {_ANSWER_SECONDS} s."
        raise NetworkError("oauth_failed", message, passing=True) from None
    said: Json = None
    with suppress(Refusal):
        said = data.parse(answer.content)
    said = said if type(said) is dict else {}
    access, refresh = said.get("access_token"), said.get("refresh_token")
    if type(access) is not str or not access or not access.isprintable():
        raise _refused(lent, answer.status, said, asked["grant_type"] == "refresh_token")
    if not can_mask(access) or not can_mask(str(refresh)):
        raise NetworkError("oauth_failed", f"The token is too long: one has {LIMIT}.")
    life = str(said.get("expires_in")).partition(".")[0]
    seconds = int(life) if life.isdecimal() and len(life) < 12 else 0
    until = int(began + seconds - min(60, seconds / 10)) if seconds else None
    return {"access": access, "refresh": refresh if type(refresh) is str else None, "until": until}


def _refused(
    lent: OpenConnection[Any], status: int, said: dict[str, Json], refreshing: bool
) -> NetworkError:
    told = ": ".join(str(said[key]) for key in ("error", "error_description") if said.get(key))
    cause = lent.scrubber.text(told)[:300].rstrip(".") or f"status {status}"
    if refreshing and said.get("error") == "invalid_grant":
        message = f"'{lent.slug}' has lost its access ({cause}). An admin must press Connect again."
        return NetworkError("reconnect_needed", message)
    message = f"The token address of '{lent.slug}' gave no token ({cause})."
    return NetworkError("oauth_failed", message, passing=status >= 500 or status == 429)


async def _consenting(scope: Scope, slug: str) -> tuple[OpenConnection[Any], AuthorizationCode]:
    lent = open_connection(scope, await scope.read(Connection, slug), Scrubber())
    if not isinstance(auth := getattr(lent.settings, "auth", None), AuthorizationCode):
        raise Conflict(f"'{slug}' does not use an OAuth 2 authorization code.", "not_oauth")
    return lent, auth


async def consent_url(scope: Scope, slug: str) -> str:
    """Where a person goes to give their consent. The provider sends them back to CALLBACK."""
    from authlib.oauth2.rfc6749.parameters import prepare_grant_uri
    from authlib.oauth2.rfc7636 import create_s256_code_challenge

    platform, verifier = scope.platform, secrets.token_urlsafe(48)
    lent, auth = await _consenting(scope, slug)
    state = {
        "consent": [scope.tenant.slug, scope.solution.slug, slug],
        "person": scope.person and scope.person.id,
        "settings": digest(lent.sealed.decode()).hex()[:16],
        "verifier": verifier,
        "until": int(platform.clock.now()) + _CONSENT_SECONDS,
    }
    asked: dict[str, Any] = auth.parameters | {
        "uri": auth.authorize_url,
        "client_id": auth.client_id,
        "response_type": "code",
        "redirect_uri": platform.base_url + CALLBACK,
        "scope": auth.scope,
        "state": _sealed(lent, state).decode(),
        "code_challenge": create_s256_code_challenge(verifier),
        "code_challenge_method": "S256",
    }
    return prepare_grant_uri(**asked)


def read_state(platform: Platform, state: str, person_id: str) -> dict[str, Json]:
    """What consent_url() noted; its `consent` is the tenant, the Solution and the Connection."""
    with suppress(Refusal):
        noted = data.parse(platform.cipher.open(state.encode()))
        if (
            type(noted) is dict
            and "consent" in noted
            and noted["person"] in (None, person_id)
            and platform.clock.now() < noted["until"]
        ):
            return noted
    message = "This answer is too old or is someone else's. Press Connect again."
    raise Invalid(message, "invalid_state")


async def take_consent(scope: Scope, state: dict[str, Json], code: str) -> None:
    platform = scope.platform
    lent, auth = await _consenting(scope, state["consent"][2])
    if state["settings"] != digest(lent.sealed.decode()).hex()[:16]:
        raise Conflict("The Connection has changed. Press Connect again.", "connection_changed")
    asked = {"code": code, "code_verifier": state["verifier"]}
    asked |= {"grant_type": "authorization_code", "redirect_uri": platform.base_url + CALLBACK}
    try:
        token = await _fetch(lent, auth, **asked)
    except NetworkError as fault:
        raise Invalid(fault.message, fault.code) from None
    await _STORE.all(platform.db.pool, id=lent.id, sealed=lent.sealed, token=_sealed(lent, token))
