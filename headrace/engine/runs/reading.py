"""Reads runs from the database, and waits for them to respond or end."""

import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec import Raw, Struct
from msgspec.json import Decoder

from headrace.base import data, memory
from headrace.base.data import Json
from headrace.base.database import UNAVAILABLE, Executor, Row, Sql
from headrace.base.errors import NotFound
from headrace.base.names import is_id
from headrace.base.spool import COPIES, PIECE
from headrace.engine.declarations.outcomes import Response
from headrace.engine.runs.engine import Engine
from headrace.engine.runs.notifier import Watch
from headrace.engine.runs.record import (
    WHY_QUEUED,
    Context,
    Run,
    decode_context,
    decode_failure,
    decode_progress,
    decode_response,
)
from headrace.tenants.access import narrow
from headrace.tenants.scope import Named, Scope

MAX_WAIT = 60
CHECK_EVERY = 0.5
"""Seconds between checks that a waiting caller's credential is still valid."""
STATUS = """coalesce(r.status, CASE WHEN o.state IN ('running', 'waiting') THEN o.state
                                     ELSE 'queued' END)"""
COLUMNS = f"""r.id, f.slug AS flow, v.number, r.version_id, r.trigger, {STATUS} AS status,
    r.queued_at, coalesce(o.started_at, r.started_at) AS started_at, r.ended_at, r.attempt,
    r.unresolved, r.title, r.parent_id,
    CASE WHEN o.state = 'held' AND f.paused THEN 'paused' ELSE o.state END, r.error"""
FROM = """FROM runs r LEFT JOIN open_runs o ON o.id = r.id
JOIN flows f ON f.id = r.flow_id JOIN flow_versions v ON v.id = r.version_id"""
_ONE = Sql(f"""
SELECT {COLUMNS}, r.response, coalesce(o.progress, r.progress) AS progress {FROM}
WHERE r.id = :id AND r.solution_id = :solution_id
""")
_SOLUTION_OF_RUN = Sql("""
SELECT s.id, s.slug, s.name FROM runs r JOIN solutions s ON s.id = r.solution_id
WHERE r.id = :id AND s.tenant_id = :tenant_id
""")
_START = Sql("SELECT payload, context FROM runs WHERE id = :id AND solution_id = :solution_id")
_CONTEXT = Sql("SELECT context FROM runs WHERE id = :id AND solution_id = :solution_id")
_PAYLOAD = Sql("""
SELECT length(payload), CASE WHEN length(payload) <= :room THEN payload END FROM runs WHERE id = :id
""")


class _StoredResponse(Struct):
    status: int
    headers: dict[str, str]
    body: Raw


_decode_stored_response = Decoder(_StoredResponse).decode


class WaitOptions(NamedTuple):
    """How long a caller waits, and whether a response ends the wait or only the run's end."""

    seconds: float = 0
    for_response: bool = False
    may_wait: Callable[[], Awaitable[bool]] | None = None
    """Called every CHECK_EVERY seconds. Returning False ends the wait."""


def _not_found(run_id: str) -> NotFound:
    return NotFound(f"There is no run {run_id[:80]!r}.")


async def enter_run(scope: Scope, run_id: str) -> Scope:
    """Return the caller's Scope, narrowed to the Solution that the run belongs to."""
    values = {"id": run_id, "tenant_id": scope.tenant.id}
    row = await _SOLUTION_OF_RUN.first(scope.db, **values) if is_id(run_id) else None
    entered = narrow(scope, Named(*row)) if row else None
    if entered is None:
        raise _not_found(run_id)
    return entered


async def _row(scope: Scope, query: Sql, run_id: str, on: Executor | None) -> Row:
    on, solution_id = on or scope.db, scope.solution.id
    row = await query.first(on, id=run_id, solution_id=solution_id) if is_id(run_id) else None
    if row is None:
        raise _not_found(run_id)
    return row


def why_queued(scope: Scope, state: str | None) -> str | None:
    rationed = state == "ready" and scope.platform.limits.of(scope.tenant.id).executing
    return WHY_QUEUED.get("rationed" if rationed else state or "")


def run_of(scope: Scope, row: Row | tuple[Any, ...]) -> Run:
    run_id, *summary, error, response, progress = row
    run = Run(run_id, scope.solution.slug, *summary)
    run.reason = why_queued(scope, run.reason)
    run.error = error and decode_failure(error)
    run.response = response and decode_response(response)
    run.progress = progress and decode_progress(progress)
    if run.status == "waiting" and run.progress:
        run.reason = run.progress.retry_note
    return run


async def get_run(scope: Scope, run_id: str, on: Executor | None = None) -> Run:
    return run_of(scope, await _row(scope, _ONE, run_id, on))


async def get_run_as_stored(scope: Scope, run_id: str) -> Run:
    """Like `get_run`, but its response's body is left as JSON, which encodes as it is."""
    *row, response, progress = await _row(scope, _ONE, run_id, None)
    run = run_of(scope, (*row, None, progress))
    if response:
        stored = _decode_stored_response(response)
        run.response = Response(stored.status, stored.headers, stored.body)
    return run


async def get_start(scope: Scope, run_id: str, on: Executor | None = None) -> tuple[Json, Context]:
    """Return the payload and context that a run was started with."""
    row = await _row(scope, _START, run_id, on)
    return data.decode(row["payload"]), decode_context(row["context"])


async def get_context(scope: Scope, run_id: str) -> Context:
    return decode_context((await _row(scope, _CONTEXT, run_id, None))["context"])


async def read_payload(on: Executor, run_id: str, extra_copies: int = 0) -> bytes:
    """Return the JSON of a run's payload, once the memory budget has room for its copies."""
    room = PIECE
    while row := await _PAYLOAD.first(on, id=run_id, room=room):
        room, stored = row
        if stored is not None:
            return bytes(stored)
        await memory.reserve((COPIES + extra_copies) * room)
    raise _not_found(run_id)


async def await_run(engine: Engine, scope: Scope, run_id: str, wait: WaitOptions) -> Run:
    deadline = time.monotonic() + wait.seconds
    with engine.notifier.watch(run_id) as watch:
        run = await get_run(scope, run_id)
        return await wait_for_run(engine, scope, watch, run, wait, deadline)


async def wait_for_run(
    engine: Engine, scope: Scope, watch: Watch, run: Run, wait: WaitOptions, deadline: float
) -> Run:
    check_at = time.monotonic() + CHECK_EVERY if wait.may_wait else math.inf
    while run.open and not (wait.for_response and run.response):
        now = time.monotonic()
        remaining = min(deadline, watch.shutdown_deadline()) - now
        if remaining <= 0:
            break
        if wait.may_wait and now >= check_at:
            if not await wait.may_wait():
                break
            check_at = now + CHECK_EVERY
        # The run is accepted: a refusal now would make its sender start it again.
        with suppress(*UNAVAILABLE):
            run = await watch.next(min(remaining, check_at - now)) or await _read_again(
                engine, scope, run.id
            )
    return run


async def _read_again(engine: Engine, scope: Scope, run_id: str) -> Run:
    """Notifications from another process arrive for many runs at once, so the reads are batched."""
    row = await engine.commit_batcher.send(_ONE, {"id": run_id, "solution_id": scope.solution.id})
    if row is None:
        raise _not_found(run_id)
    return run_of(scope, row)
