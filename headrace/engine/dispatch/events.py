"""Events: a name and a payload that start the enabled flows of one Solution that listen."""

from headrace.base import data
from headrace.base.data import Json
from headrace.base.database import Transaction
from headrace.engine.dispatch.listeners import listeners, start_triggered_run
from headrace.engine.runs.engine import Engine
from headrace.engine.runs.record import Context
from headrace.engine.runs.requests import RunRequest
from headrace.tenants.access import member_scope, narrow
from headrace.tenants.scope import Person, Scope
from headrace.tenants.solutions import solutions_of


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
) -> list[str]:
    """Queue the listeners' runs as part of `tx`, and give their ids. `cause` is the context of
    the run that raises it; a test's starts nothing. A repeated `key` gives the runs
    that it started the first time; with `key_only`, even for another payload."""
    data.weigh(payload, "The event's payload")
    data.check_size(len(data.encode(payload)), "The event's payload")
    topic, cause = f"event:{name}", cause or Context()
    if cause.test:
        return []
    context = Context(caller=caller, chain=[*cause.chain, topic], restored=cause.restored)
    launch = RunRequest("event", payload, context, key and f"{name}/{key}", key_only=key_only)
    targets = await listeners(engine, tx, scope, topic)
    return [
        run for target in targets if (run := await start_triggered_run(engine, tx, target, launch))
    ]


async def announce_member(engine: Engine, person: Person, tenant: str) -> None:
    """Raise `member.joined` in each Solution that is open to the new member."""
    member = await member_scope(engine.platform, person, tenant)
    scopes = [narrow(member, solution) for solution in await solutions_of(member)]
    async with engine.platform.db.transaction() as tx:
        for scope in filter(None, scopes):
            payload = {"email": person.email, "name": person.name, "role": scope.role}
            await raise_event(engine, tx, scope, "member.joined", payload)
