"""Starts a run: in place if nothing holds it back and a slot is free, else through the queue."""

import asyncio
import time
from contextlib import suppress
from typing import Any

import asyncpg

from headrace.base import data
from headrace.base.computing import compute
from headrace.base.data import Json
from headrace.base.errors import Conflict, Invalid, NotFound, TooMany
from headrace.base.names import new_id, suggest
from headrace.engine.firing.screening import Filtered, doomed, pass_over, screen
from headrace.engine.flows import publishing
from headrace.engine.flows.tables import Flow
from headrace.engine.flows.versions import Target
from headrace.engine.runs.launch import Launch, birth_of
from headrace.engine.runs.ledger import Ledger, NotOurs
from headrace.engine.runs.news import Watch
from headrace.engine.runs.queue import new_lease
from headrace.engine.runs.reading import Patience, await_run, follow, why_queued
from headrace.engine.runs.record import Run
from headrace.engine.runs.resume import blank_run
from headrace.engine.runs.runner import Runner
from headrace.engine.runs.state import RunState
from headrace.engine.runtime import Engine
from headrace.tenants import quotas
from headrace.tenants.database import Executor, Sql, Transaction
from headrace.tenants.scope import Scope

_FIRST_USE = Sql("SELECT run_id, fingerprint FROM idempotency_keys WHERE digest = :key")
_LOCK_KEY = Sql("SELECT pg_advisory_xact_lock(hashtextextended(encode(:run_key, 'hex'), 0))")


class StaleTarget(Exception):
    """The flow changed after it was looked up. Nothing was stored or sent: look again."""


async def _screen(engine: Engine, target: Target, launch: Launch) -> Launch | None:
    tenant_id = target.version.scope.tenant.id
    return await compute(tenant_id, screen, target, launch, engine.platform.clock)


async def _conceive(
    engine: Engine, target: Target, launch: Launch
) -> tuple[Ledger, dict[str, Any]]:
    launch.context.vars = await engine.versions.variables(target)
    now = round(engine.platform.clock.now(), 6)  # As it will be read back.
    run = blank_run(target.version, new_id(), launch.trigger, now)
    run.parent_id = launch.parent_id
    launch.context.test |= target.version.number is None
    ledger = Ledger(engine, target.version, run, launch.context, new_lease())
    tenant_id = target.version.scope.tenant.id
    birth = ledger.birth = await compute(tenant_id, birth_of, target, run, launch)
    return ledger, birth


async def start_run(engine: Engine, target: Target, launch: Launch, patience: Patience) -> Run:
    """Gives the run once it is committed and, within `patience`, has got far enough.
    Nobody waits for a run that has a key."""
    if (screened := await _screen(engine, target, launch)) is None:
        counted = await pass_over(engine.platform.db.pool, target, "filtered")
        raise Filtered if counted else StaleTarget
    launch = screened
    ledger, birth = await _conceive(engine, target, launch)
    run, scope = ledger.run, target.version.scope
    patience = Patience() if birth["run_key"] else patience
    deadline = time.monotonic() + patience.seconds
    with engine.news.watch(run.id) as watch:
        try:
            quotas.check_storage(scope)
            if not birth["gated"] and engine.slots.may_start_in_place(birth["tenant_id"]):
                run.started_at = run.queued_at
                state = RunState(ledger, launch.payload, len(birth["payload"]))
                runner = Runner(ledger, state, acknowledge=not patience.seconds)
                await _first_commit(engine.slots.start(runner), ledger, watch)
            elif _is_debounced(birth):
                place = engine.lines.place(scope.tenant.id)
                async with place, engine.platform.db.transaction() as ledger.tx:
                    await _enqueue(ledger, birth, target)
            else:
                async with engine.lines.place(scope.tenant.id):
                    await _enqueue(ledger, birth, target)
        except NotOurs:
            raise StaleTarget from None
        except (asyncpg.UniqueViolationError, TooMany) as fault:
            # What was accepted before a quota was reached is still answered when it is repeated.
            if isinstance(fault, TooMany) and not await is_used(engine, birth.get("key")):
                raise
            first = await _first_use(engine.platform.db.pool, birth)
            with suppress(NotFound):
                return await await_run(engine, scope, first, patience)
            message = "This was accepted before, and its run is past the Solution's retention."
            raise Conflict(message, "already_accepted", run_id=first) from None
        return await follow(engine, scope, watch, ledger.run, patience, deadline)


async def enqueue(engine: Engine, tx: Transaction, target: Target, launch: Launch) -> str:
    """Queue a run as part of a transaction, on a target that was just looked up. Gives its id.
    A refusal leaves the transaction as it was."""
    data.weigh(launch.payload, "The payload")
    if (screened := await _screen(engine, target, launch)) is None:
        await pass_over(tx, target, "filtered")
        raise Filtered
    scope = target.version.scope
    if quotas.limits_of(scope).storage_full and not launch.parent_id:
        refusal = quotas.out_of_storage(scope)
        screened = doomed(screened, refusal.code, refusal.message)
    ledger, birth = await _conceive(engine, target, screened)
    data.check_size(len(birth["payload"]), "The payload")
    if launch.key:
        await _LOCK_KEY.all(tx, run_key=birth["key"])
        with suppress(StaleTarget):
            return await _first_use(tx, birth)
    ledger.tx, birth["stamp"] = tx, None
    try:
        return await _enqueue(ledger, birth, target)
    except NotOurs:
        raise Invalid("The flow has been deleted.", "not_found") from None


def _is_debounced(birth: dict[str, Any]) -> bool:
    return birth["run_key"] is not None and birth["state"] != "blocked"


async def _enqueue(ledger: Ledger, birth: dict[str, Any], target: Target) -> str:
    engine, run, due = ledger.engine, ledger.run, None
    if _is_debounced(birth):
        rule = target.version.graph.settings.run_type
        due = run.queued_at + min(filter(None, [rule.wait, rule.max_wait]))
        birth.update(state="settling", max_wait=rule.max_wait)
    run.reason = why_queued(target.version.scope, "paused" if target.paused else birth["state"])
    run_id = None
    if due:
        await _LOCK_KEY.all(ledger.tx, run_key=birth["run_key"])
        with suppress(NotOurs):
            run_id = await ledger.enqueue("debounce", due)
    run_id = run_id or await ledger.enqueue("create", due)

    def announce() -> None:
        if due:
            engine.slots.expect(due)
        else:
            engine.queued(birth["tenant_id"], birth["flow_id"], birth["state"])

    if ledger.tx:
        ledger.tx.after(announce)
    else:
        announce()
    return run_id


async def _first_commit(driving: asyncio.Task[None], ledger: Ledger, watch: Watch) -> None:
    driving.add_done_callback(lambda _: watch.tell() if ledger.birth else None)
    while ledger.birth:
        if driving.done():
            driving.result()
        await watch.next(1)


async def is_used(engine: Engine, key: bytes | None) -> bool:
    return bool(key and await _FIRST_USE.all(engine.platform.db.pool, key=key))


async def _first_use(on: Executor, birth: dict[str, Any]) -> str:
    """The run that an idempotency key started."""
    row = await _FIRST_USE.first(on, key=birth["key"])
    if row is None:
        raise StaleTarget
    if row["fingerprint"] != birth["fingerprint"]:
        message = "This Idempotency-Key was already used with a different body."
        raise Invalid(message, "idempotency_mismatch")
    return str(row["run_id"])


async def run_flow(
    engine: Engine, scope: Scope, slug: str, launch: Launch, patience: Patience
) -> Run:
    """Start the deployed version, enabled or not."""
    while True:
        target = await engine.versions.deployed(scope, slug)
        with suppress(StaleTarget):
            return await start_run(engine, target, launch, patience)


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
    return await start_run(engine, Target(version, None, True, False), launch, patience)
