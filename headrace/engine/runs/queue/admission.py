"""Admission control: moves runs past their ordered key, their flow's limit and Pause.

    blocked --(first for its key)--> held --(a slot is free)--> ready

Only this module makes those two moves, under a lock on the flow, so a limit cannot be overrun. A
run's own commit takes no such lock: it leaves a row (a held run, a changed key) and calls `nudge`.
If a crash loses that call, the scan that runs every second finds the row.
"""

from collections.abc import Callable
from itertools import islice
from time import monotonic

from headrace.base.batches import Batch
from headrace.base.database import Database, Sql
from headrace.base.waiting import Wakeup

_FLOWS_AT_ONCE = 100
_RUNS_AT_ONCE = 1000
_FLOWS = Batch("The admission of the held runs of flow", longest_pause=30)

_WITH_HELD_RUNS = Sql("""
WITH RECURSIVE holding (flow_id) AS (
    (SELECT flow_id FROM open_runs WHERE state = 'held' ORDER BY flow_id LIMIT 1)
    UNION ALL
    SELECT (SELECT flow_id FROM open_runs WHERE state = 'held' AND flow_id > h.flow_id
            ORDER BY flow_id LIMIT 1)
    FROM holding h WHERE h.flow_id IS NOT NULL
)
SELECT flow_id FROM holding WHERE flow_id IS NOT NULL UNION SELECT flow_id FROM key_changes
""")
_LOCK = Sql("""
SELECT pg_advisory_xact_lock(hashtextextended(id::text, 0)) FROM unnest(:flows::uuid[]) AS id
""")
_UNBLOCK_KEYS = Sql("""
WITH changed AS (
    DELETE FROM key_changes WHERE flow_id = ANY(:flows::uuid[]) RETURNING flow_id, key
), first AS MATERIALIZED (
    SELECT (SELECT id FROM open_runs WHERE flow_id = c.flow_id AND key = c.key AND state = 'blocked'
            ORDER BY position LIMIT 1) AS id
    FROM (SELECT DISTINCT flow_id, key FROM changed) c
    WHERE (SELECT true FROM open_runs WHERE flow_id = c.flow_id AND key = c.key
           AND state <> 'blocked' LIMIT 1) IS NULL
)
UPDATE open_runs SET state = 'held' WHERE id = ANY(ARRAY(TABLE first)) AND state || '' = 'blocked'
""")
# Runs that have begun go first, and Pause does not hold them.
_FILL_SLOTS = Sql(f"""
WITH room AS MATERIALIZED (
    SELECT id, paused, CASE WHEN max_concurrent IS NULL THEN {_RUNS_AT_ONCE} ELSE least(
        {_RUNS_AT_ONCE}, greatest(0, max_concurrent - (
            SELECT count(*) FROM open_runs
            WHERE flow_id = flows.id AND gated AND state IN ('ready', 'running')))) END AS slots
    FROM flows WHERE id = ANY(:flows::uuid[])
), picked AS MATERIALIZED (
    SELECT next.id FROM room, LATERAL (
        SELECT id FROM open_runs
        WHERE flow_id = room.id AND state = 'held' AND (started_at IS NULL) <= (NOT room.paused)
        ORDER BY started_at IS NULL, position LIMIT room.slots FOR UPDATE
    ) next
), admitted AS (
    UPDATE open_runs SET state = 'ready' WHERE id = ANY(ARRAY(TABLE picked))
    RETURNING tenant_id, flow_id
)
SELECT tenant_id, flow_id, count(*) FROM admitted GROUP BY tenant_id, flow_id
""")


class Admission:
    def __init__(self, db: Database, on_ready: Callable[[str], None]) -> None:
        """`on_ready` is called with the tenant id of runs that have become ready."""
        self._db, self._on_ready = db, on_ready
        self._pending: dict[str, None] = {}
        self._wakeup = Wakeup()

    def nudge(self, flow_id: str) -> None:
        """Ask for the flow's held runs to be checked soon."""
        self._pending[flow_id] = None
        self._wakeup.set()

    async def run_admission(self) -> None:
        next_scan = 0.0
        while True:
            if monotonic() >= next_scan:
                next_scan = monotonic() + 1
                await self.find_held_flows()
            if self._pending:
                await self.admit(sorted(islice(self._pending, _FLOWS_AT_ONCE)))
            else:
                await self._wakeup.wait(next_scan - monotonic())

    async def find_held_flows(self) -> None:
        for (flow_id,) in await _WITH_HELD_RUNS.all(self._db.pool):
            self._pending[flow_id] = None

    async def admit(self, flows: list[str]) -> None:
        for flow_id in flows:
            self._pending.pop(flow_id, None)
        await _FLOWS.together({flow_id: flow_id for flow_id in flows}, self._admit_together)

    async def _admit_together(self, flows: list[str]) -> None:
        async with self._db.transaction() as tx:
            await _LOCK.all(tx, flows=flows)
            await _UNBLOCK_KEYS.all(tx, flows=flows)
            admitted = await _FILL_SLOTS.all(tx, flows=flows)
        for tenant_id, flow_id, count in admitted:
            self._on_ready(tenant_id)
            if count == _RUNS_AT_ONCE:
                self.nudge(flow_id)
