"""Saving, lending and testing Connections."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any

from sqlmodel import col, delete

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Conflict, Invalid, Refusal
from headrace.base.names import checked_slug, suggest
from headrace.base.network.guard import NetworkError
from headrace.base.scrubbing import Scrubber
from headrace.tenants.connections.kinds import ConnectionSettings, OpenConnection, connection_kinds
from headrace.tenants.connections.tables import Connection, ConnectionTurn
from headrace.tenants.scope import Scope

_TEST_SECONDS = 15


def kind_named(name: Json) -> type[ConnectionSettings]:
    kinds = connection_kinds()
    if type(name) is not str or name not in kinds:
        message = f"kind: This must be one of {', '.join(kinds)}.{suggest(str(name), kinds)}"
        raise Invalid(message, "unknown_kind")
    return kinds[name]


def credentials_of(scope: Scope, connection: Connection) -> list[tuple[list[str], str]]:
    return list(data.decode(scope.platform.cipher.open(connection.sealed)))


def _fill(
    given: dict[str, Json], before: dict[str, Json], credentials: Iterable[tuple[list[str], str]]
) -> list[str]:
    """Put credentials where `given` leaves them out, unless that part is of another `type` now.
    Gives their names."""
    filled = []
    for (*path, name), secret in credentials:
        part: Json = given
        old = before
        for key in path:
            part, old = (part.get(key) if type(part) is dict else None), old[key]
        if type(part) is dict and name not in part and part.get("type") == old.get("type"):
            part[name] = secret
            filled.append(".".join([*path, name]))
    return filled


def _reach(kind: type[ConnectionSettings], public: dict[str, Json]) -> dict[str, Json]:
    return {key: value for key, value in public.items() if key not in kind.harmless}


async def save_connection(
    scope: Scope,
    slug: str,
    given: dict[str, Json],
    check: Callable[[type[ConnectionSettings], Json], ConnectionSettings],
    new: bool = False,
) -> None:
    """Create or replace; with `new`, only create. `given` is the `kind` and its settings. A
    credential that it leaves out is kept, as long as it would go where it went before."""
    given = data.decode(data.encode(given))
    kind = kind_named(given.pop("kind", None))
    async with scope.session() as session:
        await scope.take_turn(session, Connection)
        row = await scope.find(session, Connection, checked_slug(slug), lock=True)
        if row and new:
            raise Conflict(f"There is already a Connection '{slug}'.", "slug_taken")
        if row and row.type != kind.kind:
            message = f"'{slug}' is of the kind {row.type}. Delete it, or choose another slug."
            raise Conflict(message, "kind_differs")
        before, credentials = (
            (data.decode(row.settings), credentials_of(scope, row)) if row else ({}, [])
        )
        kept = _fill(given, before, credentials)
        settings = check(kind, given)
        public, sealed = settings.public(), data.encode(list(settings.credentials()))
        moved = _reach(kind, public) != _reach(kind, before)
        if moved and kept:
            raise needed_again(kept)
        row = row or Connection(
            solution_id=scope.solution.id, slug=slug, type=kind.kind, settings=b"", sealed=b""
        )
        if moved or sealed != data.encode(credentials):
            row.token = row.refreshing_until = None
            row.sealed = scope.platform.cipher.seal(sealed.decode())
        if public.get("rate_limit") != before.get("rate_limit"):
            row.queue_ends_at = None
            turns = col(ConnectionTurn.connection_id) == row.id
            await session.exec(delete(ConnectionTurn).where(turns))
        row.settings = data.encode(public)
        row.edited_at, row.edited_by = scope.platform.clock.after(), scope.actor
        session.add(row)


def needed_again(names: Sequence[str]) -> Invalid:
    message = "Enter this again: stored credentials are not sent to a changed address or login."
    fields = [{"field": name, "message": message} for name in names]
    return Invalid(f"{', '.join(names)}: {message}", "credentials_needed", fields=fields)


def open_connection(scope: Scope, row: Connection, scrubber: Scrubber) -> OpenConnection[Any]:
    whole, credentials = data.decode(row.settings), credentials_of(scope, row)
    _fill(whole, whole, credentials)
    scrubber.add(*(secret for _, secret in credentials))
    settings = connection_kinds()[row.type].model_validate(whole)
    return OpenConnection(scope, row.id, row.slug, settings, scrubber, row.sealed, row.token)


async def try_connection(scope: Scope, slug: str) -> tuple[bool, str]:
    """Whether it works, and what was found."""
    lent = open_connection(scope, await scope.read(Connection, slug), Scrubber())
    return await tried(lent.settings.test(lent), lent.scrubber)


async def tried(test: Awaitable[str], scrubber: Scrubber) -> tuple[bool, str]:
    try:
        async with asyncio.timeout(_TEST_SECONDS):
            return True, scrubber.text(await test)
    except (NetworkError, Refusal) as fault:
        return False, scrubber.text(fault.message)
    except TimeoutError:
        return False, f"There was no answer within {_TEST_SECONDS} s."
