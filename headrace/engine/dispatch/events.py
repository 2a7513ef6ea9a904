"""Starts the flows that have no caller: those that listen to an event, a flow or the clock."""

from headrace.base import data
from headrace.base.data import Json
from headrace.base.database import Row, Sql, Transaction
from headrace.base.errors import Invalid
from headrace.engine.dispatch.chains import extend_chain, refuse_if_too_wide
from headrace.engine.flows.versions import Target
from headrace.engine.runs.engine import Engine
from headrace.engine.runs.record import Context
from headrace.engine.runs.requests import RunRequest
from headrace.engine.runs.screening import Filtered, failed_at_start
from headrace.engine.runs.starting import enqueue
from headrace.tenants.access import member_scope, narrow
from headrace.tenants.scope import Person, Scope
from headrace.tenants.solutions import solutions_of

_LISTENERS = Sql("""
SELECT deployed_id, stamp, paused FROM flows
WHERE solution_id = :solution_id AND listens_to = :topic ORDER BY slug
""")


async def target_of(engine: Engine, flow: Row) -> Target:
    return Target(
        await engine.versions.get(flow["deployed_id"]), flow["stamp"], True, flow["paused"]
    )


async def listeners(engine: Engine, tx: Transaction, scope: Scope, topic: str) -> list[Target]:
    rows = await _LISTENERS.all(tx, solution_id=scope.solution.id, topic=topic)
    return [await target_of(engine, row) for row in rows]


async def start_triggered_run(
    engine: Engine, tx: Transaction, target: Target, request: RunRequest
) -> str | None:
    """Returns the run's id, or None if `when` is false. A refusal is stored as a failed run."""
    request = await extend_chain(tx, target, request)
    try:
        return await enqueue(engine, tx, target, request)
    except Filtered:
        return None
    except Invalid as refusal:
        if refusal.code == "not_found":
            return None
        if refusal.code != "missing_key":
            raise
        return await enqueue(
            engine, tx, target, failed_at_start(request, refusal.code, refusal.message)
        )


async def raise_event(
    engine: Engine,
    tx: Transaction,
    scope: Scope,
    name: str,
    payload: Json,
    cause: Context | None = None,
    caller: Json = None,
    key: str | None = None,
    key_only: bool = False,
    may_refuse: bool = False,
) -> list[str]:
    """Queue a run in `tx` for each of the Solution's flows that listen, and return their ids.
    `cause` is the context of the run that raises the event; a test run starts nothing. A repeated
    `key` returns the first time's runs; with `key_only`, even for another payload. With
    `may_refuse`, an event that would widen a runaway chain is refused and starts nothing."""
    data.weigh(payload, "The event's payload")
    data.check_size(len(data.encode(payload)), "The event's payload")
    topic, cause = f"event:{name}", cause or Context()
    if cause.test:
        return []
    context = cause.leading_to(topic, caller)
    request = RunRequest("event", payload, context, key and f"{name}/{key}", key_only=key_only)
    targets = await listeners(engine, tx, scope, topic)
    if may_refuse:
        await refuse_if_too_wide(tx, targets, context)
    return [
        run for target in targets if (run := await start_triggered_run(engine, tx, target, request))
    ]


async def announce_member(engine: Engine, person: Person, tenant: str) -> None:
    """Raise `member.joined` in each Solution that is open to the new member."""
    member = await member_scope(engine.platform, person, tenant)
    scopes = [narrow(member, solution) for solution in await solutions_of(member)]
    async with engine.platform.db.transaction() as tx:
        for scope in filter(None, scopes):
            payload = {"email": person.email, "name": person.name, "role": scope.role}
            await raise_event(engine, tx, scope, "member.joined", payload)
