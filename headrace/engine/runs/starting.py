"""Starts a run: in place if this process has a slot free, and otherwise through the queue."""

import asyncio
import time
from dataclasses import dataclass, field
from typing import Any

import asyncpg

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Invalid
from headrace.base.names import digest, new_id, suggest
from headrace.engine.flows import publishing
from headrace.engine.flows.settings import PRIORITIES
from headrace.engine.flows.tables import Flow
from headrace.engine.flows.versions import Target
from headrace.engine.runs.ledger import Ledger, NotOurs
from headrace.engine.runs.news import Watch
from headrace.engine.runs.queue import new_lease
from headrace.engine.runs.reading import Patience, await_run, follow
from headrace.engine.runs.record import Context, Run
from headrace.engine.runs.resume import blank_run
from headrace.engine.runs.runner import Runner
from headrace.engine.runs.state import RunState
from headrace.engine.runtime import Engine
from headrace.tenants.database import Sql
from headrace.tenants.scope import Scope

_FIRST_USE = Sql("SELECT run_id, fingerprint FROM idempotency_keys WHERE digest = :key")
_FORGET = Sql("DELETE FROM idempotency_keys WHERE digest = :key AND run_id = :run_id")
_EXISTS = Sql("SELECT FROM runs WHERE id = :id")


class StaleTarget(Exception):
    """The flow changed after it was looked up. Nothing was stored or sent: look again."""


@dataclass(slots=True)
class Launch:
    trigger: str
    payload: Json
    context: Context = field(default_factory=Context)
    key: str | None = None
    """The sender's idempotency key."""


async def start_run(engine: Engine, target: Target, launch: Launch, patience: Patience) -> Run:
    """Gives the run once it is committed and, within `patience`, has got far enough."""
    version = target.version
    run = blank_run(version, new_id(), launch.trigger, engine.platform.clock.now())
    ledger = Ledger(engine.news, version, run, new_lease(), birth := _birth(target, run, launch))
    deadline = time.monotonic() + patience.seconds
    with engine.news.watch(run.id) as watch:
        try:
            if engine.slots.may_start_in_place(birth["tenant_id"]):
                run.started_at = run.queued_at
                state = RunState(
                    version, run, launch.context, launch.payload, len(birth["payload"])
                )
                runner = Runner(ledger, state, acknowledge=not patience.seconds)
                await _first_commit(engine.slots.start(runner), ledger, watch)
            else:
                await ledger.release(None, None)
                engine.call_workers(birth["tenant_id"])
        except NotOurs:
            raise StaleTarget from None
        except asyncpg.UniqueViolationError:
            first = await _first_use(engine, birth)
            return await await_run(engine, version.scope, first, patience)
        return await follow(version.scope, watch, ledger.run, patience, deadline)


def _birth(target: Target, run: Run, launch: Launch) -> dict[str, Any]:
    version, payload = target.version, data.encode(launch.payload)
    birth = {
        "tenant_id": version.scope.tenant.id,
        "flow_id": version.flow_id,
        "version_id": version.id,
        "stamp": target.stamp,
        "priority": PRIORITIES.index(version.graph.settings.priority),
        "trigger": launch.trigger,
        "queued_at": run.queued_at,
        "context": data.encode(launch.context),
        "payload": payload,
    }
    if launch.key:
        birth["key"] = digest(f"{version.flow_id}/{launch.trigger}/{launch.key}")
        birth["fingerprint"] = digest(payload.decode())
    return birth


async def _first_commit(driving: asyncio.Task[None], ledger: Ledger, watch: Watch) -> None:
    driving.add_done_callback(lambda _: watch.tell() if ledger.birth else None)
    while ledger.birth:
        if driving.done():
            driving.result()
        await watch.next(1)


async def _first_use(engine: Engine, birth: dict[str, Any]) -> str:
    """The run that an idempotency key started."""
    pool = engine.platform.db.pool
    row = await _FIRST_USE.first(pool, key=birth["key"])
    if row is None or await _EXISTS.first(pool, id=row["run_id"]) is None:
        await _FORGET.all(pool, key=birth["key"], run_id=row["run_id"] if row else None)
        raise StaleTarget
    if row["fingerprint"] != birth["fingerprint"]:
        message = "This Idempotency-Key was already used with a different body."
        raise Invalid(message, "idempotency_mismatch")
    return str(row["run_id"])


def by_hand(scope: Scope, **more: Any) -> Context:
    """The context of a run that a person or a token starts."""
    caller = {"email": scope.person.email} if scope.person else {}
    if scope.token:
        caller["token"] = scope.token.name
    return Context(caller=caller | {"tags": []}, **more)


async def run_flow(
    engine: Engine, scope: Scope, slug: str, launch: Launch, patience: Patience
) -> Run:
    """Start the deployed version, enabled or not."""
    while True:
        try:
            return await start_run(
                engine, await engine.versions.deployed(scope, slug), launch, patience
            )
        except StaleTarget:
            continue


async def run_draft(
    engine: Engine,
    scope: Scope,
    flow: Flow,
    launch: Launch,
    patience: Patience,
    document: dict[str, Json] | None = None,
) -> Run:
    """Start a test of the draft, or of another document in its place."""
    frozen = await publishing.freeze_for_test(scope, flow, document or data.decode(flow.draft))
    version = await engine.versions.get(frozen)
    steps = version.graph.document.steps
    for name in launch.context.mocks.keys() - steps.keys():
        raise Invalid(f"mocks: there is no step '{name}'.{suggest(name, steps)}", "unknown_step")
    return await start_run(engine, Target(version, None, True), launch, patience)
