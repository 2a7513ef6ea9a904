"""Fires the triggers that wait for a time or for the end of a run."""

import asyncio
from itertools import groupby, takewhile

from headrace.base import data
from headrace.base.batches import Batch
from headrace.base.database import Row, Sql, Transaction
from headrace.base.errors import Invalid
from headrace.base.times import iso
from headrace.engine.declarations.outcomes import SUCCEEDED
from headrace.engine.dispatch.arming import arm
from headrace.engine.dispatch.events import raise_event
from headrace.engine.dispatch.listeners import FAILURE, listeners, start_triggered_run, target_of
from headrace.engine.flows.document import Document
from headrace.engine.flows.flow_hooks import on_change, on_publish
from headrace.engine.flows.publishing import deployed_document
from headrace.engine.flows.tables import Flow
from headrace.engine.flows.versions import Target
from headrace.engine.runs.completion import EndedRun, on_completion
from headrace.engine.runs.engine import Engine
from headrace.engine.runs.periodic import periodic
from headrace.engine.runs.record import Context, decode_context
from headrace.engine.runs.requests import RunRequest
from headrace.engine.runs.screening import count_skipped
from headrace.engine.triggers.schedule import Planned, Schedule
from headrace.tenants.scope import Scope

GRACE = 60
"""Seconds after which a planned time counts as missed."""

_BATCH = 100
_SCHEDULES = Batch("The schedule of flow")

_WAIT = Sql("""
SELECT clock_now(), extract(epoch FROM min(due_at) - clock_now())::float FROM planned_times
WHERE flow_id <> ALL(:skip::uuid[])
""")
_TAKE = Sql(f"""
SELECT flow_id, due_at, clock_now() AS now FROM planned_times
WHERE due_at <= clock_now() AND flow_id <> ALL(:skip::uuid[])
ORDER BY due_at LIMIT {_BATCH} FOR UPDATE SKIP LOCKED
""")
# Read after the times are locked, so that a publish just before is seen.
_FLOWS = Sql("SELECT id, deployed_id, stamp, paused FROM flows WHERE id = ANY(:ids::uuid[])")
_MOVE_ON = Sql("""
WITH next AS (SELECT * FROM unnest(:ids::uuid[], :times::float[]) AS next (flow_id, due)),
     over AS (DELETE FROM planned_times p USING next WHERE p.flow_id = next.flow_id AND due IS NULL)
UPDATE planned_times p SET due_at = to_timestamp(due)
FROM next WHERE p.flow_id = next.flow_id AND due IS NOT NULL
""")


@periodic(every=0.002)
async def fire_schedules(engine: Engine) -> None:
    """One look a second, however many schedules there are, and one at each planned time."""
    ((began, wait),) = await _WAIT.all(engine.platform.db.pool, skip=_SCHEDULES.backing_off())
    if wait is None or wait > 0:
        await asyncio.sleep(min(wait or 1, 1))
        return
    while (fired := await _fire_some(engine, began)) == _BATCH:
        pass
    if not fired:  # Another worker has them.
        await asyncio.sleep(0.1)


async def _fire_some(engine: Engine, began: float) -> int:
    """Lateness counts up to when this worker `began`: standing in a long line is no downtime."""

    async def fire(rows: list[Row]) -> None:
        ids = [row["flow_id"] for row in rows]
        flows = {flow["id"]: flow for flow in await _FLOWS.all(tx, ids=ids)}
        times = [await _fire(engine, tx, flows[row["flow_id"]], row, began) for row in rows]
        await _MOVE_ON.all(tx, ids=ids, times=times)

    async with engine.platform.db.transaction() as tx:
        due = await _TAKE.all(tx, skip=_SCHEDULES.backing_off())
        await _SCHEDULES.together({row["flow_id"]: row for row in due}, fire, tx)
    return len(due)


async def _fire(engine: Engine, tx: Transaction, flow: Row, row: Row, began: float) -> float | None:
    """At most one run, however many times have passed. Gives the next planned time."""
    due, now = row["due_at"], row["now"]
    target = await target_of(engine, flow)
    schedule: Schedule = target.version.trigger
    since = schedule.times_after(max(due, began - GRACE))
    planned = max(takewhile(lambda time: time <= now, since), default=due)
    late = began - planned > GRACE
    if late and schedule.missed == "skip":
        await count_skipped(tx, target, "missed")
    else:
        payload = Planned(planned_at=iso(planned), timezone=schedule.timezone, late=late)
        await start_triggered_run(engine, tx, target, RunRequest("schedule", payload))
    return next(schedule.times_after(now), None)


_AWAIT = Sql("""
INSERT INTO linked_turns (run_id, parent_run_id, position, payload, context)
SELECT id, :parent_run_id, :position, :payload, :context FROM open_runs WHERE id = ANY(:ids::uuid[])
ON CONFLICT (run_id, parent_run_id) DO UPDATE SET position = excluded.position RETURNING run_id
""")
_ENDED = Sql("DELETE FROM linked_turns WHERE run_id = :id RETURNING *")
_LOCK = Sql("SELECT pg_advisory_xact_lock(hashtextextended('linked ' || :id, 0))")
_AWAITED = Sql("SELECT FROM linked_turns WHERE parent_run_id = :id LIMIT 1")


def _order(child: Target) -> int:
    return int(getattr(child.version.trigger, "order", 0))


async def _next_turn(
    engine: Engine, tx: Transaction, scope: Scope, launch: RunRequest, after: int
) -> None:
    """Start the children with the lowest order above `after`. The launch's key is the parent's
    run, so a parent that is retried and ends again starts no child twice."""
    found = await listeners(engine, tx, scope, launch.context.chain[-1])
    children = sorted((child for child in found if _order(child) > after), key=_order)
    for position, together in groupby(children, _order):
        runs = [
            run
            for child in together
            if (run := await start_triggered_run(engine, tx, child, launch))
        ]
        if position < _order(children[-1]) and await _AWAIT.all(
            tx,
            ids=runs,
            parent_run_id=launch.key,
            position=position,
            payload=data.encode(launch.payload),
            context=data.encode(launch.context),
        ):
            return


@on_completion(None)
async def start_linked_flows(engine: Engine, tx: Transaction, ending: EndedRun) -> None:
    run = ending.run
    if run.status in SUCCEEDED and not ending.context.test:
        caller = {"flow": run.flow, "run_id": run.id, "status": run.status, "tags": []}
        context = Context(caller=caller, chain=[*ending.context.chain, f"flow:{run.flow}"])
        context.restored = ending.context.restored
        output = run.response.body if run.response else None
        launch = RunRequest(
            "linked", {} if output is None else output, context, run.id, key_only=True
        )
        await _next_turn(engine, tx, ending.version.scope, launch, -1)


@on_completion(lambda ending: ending.run.trigger == "linked")
async def pass_the_turn(engine: Engine, tx: Transaction, ending: EndedRun) -> None:
    for turn in await _ENDED.all(tx, id=ending.run.id):
        parent = turn["parent_run_id"]
        await _LOCK.all(tx, id=parent)
        if await _AWAITED.first(tx, id=parent) is None:
            payload, context = data.decode(turn["payload"]), decode_context(turn["context"])
            launch = RunRequest("linked", payload, context, parent, key_only=True)
            await _next_turn(engine, tx, ending.version.scope, launch, turn["position"])


def _is_news(ending: EndedRun) -> bool:
    """What the event itself set off does not raise it again, or handlers would feed each other."""
    return (
        ending.run.status == "error"
        and not ending.context.test
        and FAILURE not in ending.context.chain
    )


@on_completion(_is_news)
async def announce_failure(engine: Engine, tx: Transaction, ending: EndedRun) -> None:
    run, scope = ending.run, ending.version.scope
    error = run.error and {key: getattr(run.error, key) for key in ("code", "message", "step")}
    payload = {
        "run_id": run.id,
        "flow": run.flow,
        "version": run.version,
        "title": run.title,
        "attempt": run.attempt,
        "error": error,
        "url": f"{scope.platform.base_url}{scope.path}/runs/{run.id}",
    }
    cause = Context(chain=ending.context.chain, restored=ending.context.restored)
    await raise_event(engine, tx, scope, "run.failed", payload, cause)


on_change(arm)


@on_publish
async def refuse_cycle(scope: Scope, tx: Transaction, flow: Flow, document: Document) -> None:
    """Linked flows must not lead back to this one."""
    path: list[str] = [flow.slug]
    child: Document | None = document
    while child and (topic := child.trigger_config().topic) and topic.startswith("flow:"):
        if (parent := topic.removeprefix("flow:")) in path[1:]:
            return
        path.append(parent)
        if parent == flow.slug:
            cycle = " → ".join(reversed(path))
            raise Invalid(f"Linked flows would start each other for ever: {cycle}.", "linked_ring")
        child = await deployed_document(tx, await scope.find(tx, Flow, parent))
