"""Adds ended runs to the roll-ups. One transaction dequeues a batch of runs and counts it."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TypeAlias

from headrace.base import data
from headrace.base.batches import Batch
from headrace.base.database import Executor, Row, Sql
from headrace.base.names import time_of
from headrace.engine.declarations.outcomes import ENDED
from headrace.engine.runs.record import decode_failure
from headrace.features.analytics.figures import (
    EndedRun,
    Figures,
    decode_ended_run,
    decode_figures,
    decode_tallies,
    figures_of,
)
from headrace.features.usage.metering import count_runs
from headrace.tenants.platform import Platform

MINUTE, HOUR, DAY = 60, 3600, 86400
RETENTION = {MINUTE: 3 * HOUR, HOUR: 8 * DAY, DAY: 400 * DAY}
"""How many seconds the roll-ups of each width are kept."""
BATCH = 1000
_RUNS = Batch("The counting of run")

Changes: TypeAlias = dict[tuple[str, int, int], Figures]
"""What to add to each roll-up, keyed by flow id, width and start."""

_ANY = Sql("SELECT FROM uncounted_runs LIMIT 1")
_TRY_LOCK = Sql("SELECT WHERE pg_try_advisory_xact_lock(hashtext('headrace roll-ups'))")
_DEQUEUE = Sql(f"""
WITH taken AS (
    DELETE FROM uncounted_runs WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM uncounted_runs WHERE id <> ALL(:skip::uuid[]) LIMIT {BATCH}
    )) RETURNING id
)
SELECT r.id::text, version_id::text, trigger, status, attempt, date_part('epoch', queued_at),
       date_part('epoch', started_at - queued_at), date_part('epoch', ended_at - started_at),
       error, progress, launchpad_id::text, unresolved
FROM (SELECT DISTINCT id FROM taken) t LEFT JOIN LATERAL
     (SELECT * FROM runs WHERE id = t.id OFFSET 0) r ON true
""")
_REQUEUE = Sql("INSERT INTO uncounted_runs (id) SELECT unnest(:ids::uuid[])")
# The lock keeps a flow from being deleted while its rows are written.
_VERSIONS = Sql("""
SELECT v.id, v.flow_id, v.solution_id, v.number
FROM flow_versions v JOIN flows f ON f.id = v.flow_id
WHERE v.id = ANY(:ids::uuid[]) FOR KEY SHARE OF f
""")
_DELETE_COUNTED = Sql(
    "DELETE FROM counted_runs WHERE id = ANY(:ids::uuid[]) RETURNING flow_id, ending"
)
_INSERT_COUNTED = Sql("""
INSERT INTO counted_runs (id, flow_id, ending)
SELECT * FROM unnest(:ids::uuid[], :flows::uuid[], :endings::bytea[])
""")
_ROLL_UPS = Sql("""
SELECT flow_id, width, start, figures FROM roll_ups
JOIN unnest(:flows::uuid[], :widths::int[], :starts::timestamptz[]) AS given (flow_id, width, start)
USING (flow_id, width, start)
""")
_UPSERT = Sql("""
INSERT INTO roll_ups (flow_id, width, start, statuses, figures)
SELECT flow_id, width, start, statuses::int[], figures
FROM unnest(:flows::uuid[], :widths::int[], :starts::timestamptz[], :statuses::text[],
            :figures::bytea[]) AS given (flow_id, width, start, statuses, figures)
ON CONFLICT (flow_id, width, start)
DO UPDATE SET statuses = excluded.statuses, figures = excluded.figures
""")
_EXTEND_SPANS = Sql("""
INSERT INTO run_spans AS s
    (flow_id, solution_id, version_id, trigger, status, hour, first_id, last_id)
SELECT * FROM unnest(:flows::uuid[], :solutions::uuid[], :versions::uuid[], :triggers::text[],
                     :statuses::text[], :hours::int[], :firsts::uuid[], :lasts::uuid[])
ON CONFLICT (flow_id, hour, version_id, trigger, status) DO UPDATE
SET first_id = least(s.first_id, excluded.first_id), last_id = greatest(s.last_id, excluded.last_id)
""")


async def count_batch(platform: Platform) -> bool:
    """Count one batch, unless another process is counting. Returns whether there may be more."""
    if await _ANY.first(platform.db.pool) is None:
        return False
    async with platform.db.transaction() as on:
        if await _TRY_LOCK.first(on) is None:
            return False
        taken = await _DEQUEUE.all(on, skip=_RUNS.backing_off())
        found = await _VERSIONS.all(on, ids=list({row[1] for row in taken if row[1]}))
        versions = {version["id"]: version for version in found}

        async def count(rows: list[Row]) -> None:
            await _extend_spans(on, rows, versions)
            await _store(on, await _changes(on, rows, versions, platform.clock.now()))

        runs = {row[0]: row for row in taken if row[1] in versions}
        if uncounted := await _RUNS.together(runs, count, on):
            await _REQUEUE.all(on, ids=uncounted)
    return len(taken) > BATCH // 2


async def _changes(on: Executor, rows: list[Row], versions: dict[str, Row], now: float) -> Changes:
    """If a run has ended before, as after a Retry, its earlier count is subtracted."""
    ended_runs, repeatable = [], []
    for run_id, version_id, _, status, attempt, queued_at, wait, duration, *rest in rows:
        error, progress, launchpad, unresolved = rest
        _, flow_id, _, number = versions[version_id]
        may_change = status != "success" or attempt > 1 or unresolved
        if status and number is not None:
            tallies = decode_tallies(progress or b"{}")
            failure, times = error and decode_failure(error), (queued_at, wait or 0, duration or 0)
            ended_run = EndedRun(run_id, *times, status, failure, tallies.tally)
            ended_run.launchpad, ended_run.waited = launchpad, tallies.waited
            ended_runs.append((flow_id, ended_run))
            if may_change:
                repeatable.append((run_id, flow_id, data.encode(ended_run)))
    changes: Changes = defaultdict(Figures)
    deleted = await _DELETE_COUNTED.all(on, ids=[row[0] for row in rows])
    before = [(flow_id, decode_ended_run(raw)) for flow_id, raw in deleted]
    if repeatable:
        ids, flows, encoded = zip(*repeatable, strict=True)
        await _INSERT_COUNTED.all(on, ids=ids, flows=flows, endings=encoded)
    for sign, counted in ((-1, before), (1, ended_runs)):
        _add_to_buckets(changes, counted, sign, now)
        runs = ((flow, e.queued_at, e.launchpad or "", e.step_count()) for flow, e in counted)
        await count_runs(on, runs, sign)
    return changes


def _add_to_buckets(
    changes: Changes, ended_runs: Iterable[tuple[str, EndedRun]], sign: int, now: float
) -> None:
    minutes: defaultdict[tuple[str, float], list[EndedRun]] = defaultdict(list)
    for flow_id, ended_run in ended_runs:
        minutes[flow_id, ended_run.queued_at // MINUTE].append(ended_run)
    for (flow_id, minute), runs_in_minute in minutes.items():
        figures = figures_of(runs_in_minute)
        for width, retention in RETENTION.items():
            if (start := int(minute) * MINUTE // width * width) > now - retention:
                changes[flow_id, width, start].add(figures, sign)


async def _store(on: Executor, changes: Changes) -> None:
    if not changes:
        return
    keys = dict(zip(("flows", "widths", "starts"), zip(*changes, strict=True), strict=True))
    for flow_id, width, start, figures in await _ROLL_UPS.using(on, keys):
        changes[flow_id, width, round(start)].add(decode_figures(figures))
    counts = ([each.statuses.get(status, 0) for status in ENDED] for each in changes.values())
    statuses = ["{" + ",".join(map(str, row)) + "}" for row in counts]
    await _UPSERT.all(on, **keys, statuses=statuses, figures=[*map(data.encode, changes.values())])


async def _extend_spans(on: Executor, rows: list[Row], versions: dict[str, Row]) -> None:
    groups: defaultdict[tuple[str, str, str, float], list[str]] = defaultdict(list)
    for row in rows:
        if row[3]:
            groups[row[1], row[2], row[3], time_of(row[0]) // HOUR].append(row[0])
    spans = [
        (*versions[version_id][1:3], version_id, trigger, status, int(hour), min(ids), max(ids))
        for (version_id, trigger, status, hour), ids in groups.items()
    ]
    if spans:
        names = "flows", "solutions", "versions", "triggers", "statuses", "hours", "firsts", "lasts"
        await _EXTEND_SPANS.using(on, dict(zip(names, zip(*spans, strict=True), strict=True)))
