"""Fires schedules. The transaction that moves a planned time on also queues its run."""

import asyncio
from itertools import takewhile

from headrace.base.times import iso
from headrace.engine.duties import duty
from headrace.engine.firing.listeners import set_off, target_of
from headrace.engine.firing.screening import pass_over
from headrace.engine.runs.launch import Launch
from headrace.engine.runtime import Engine
from headrace.engine.triggers.schedule import Planned, Schedule
from headrace.tenants.batches import Batch
from headrace.tenants.database import Row, Sql, Transaction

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


@duty(every=0.002)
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
        await pass_over(tx, target, "missed")
    else:
        payload = Planned(planned_at=iso(planned), timezone=schedule.timezone, late=late)
        await set_off(engine, tx, target, Launch("schedule", payload))
    return next(schedule.times_after(now), None)
