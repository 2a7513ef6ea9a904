"""Adds ended runs and their steps to the usage, in the transaction that rolls them up."""

from collections import defaultdict
from collections.abc import Iterable

from headrace.base.database import Executor, Sql
from headrace.engine.flows.graph import CLOSER
from headrace.features.analytics.figures import Ending
from headrace.features.usage.metering import DAY

_ADD = Sql("""
INSERT INTO run_usage AS u (solution_id, day, subject, launchpad, tenant_id, runs, steps)
SELECT f.solution_id, day, f.slug, launchpad, s.tenant_id, runs, steps
FROM unnest(:flows::uuid[], :days::timestamptz[], :launchpads::text[], :runs::bigint[],
            :steps::bigint[]) AS given (flow_id, day, launchpad, runs, steps)
JOIN flows f ON f.id = flow_id JOIN solutions s ON s.id = f.solution_id
ON CONFLICT (solution_id, day, subject, launchpad)
DO UPDATE SET runs = u.runs + excluded.runs, steps = u.steps + excluded.steps
""")


async def count(on: Executor, endings: Iterable[tuple[str, Ending]], sign: int) -> None:
    """`endings` have their flows' ids. A `sign` of -1 takes them back."""
    sums: defaultdict[tuple[str, float, str], list[int]] = defaultdict(lambda: [0, 0])
    for flow_id, ending in endings:
        own = sums[flow_id, ending.queued_at // DAY * DAY, ending.launchpad or ""]
        own[0] += sign
        own[1] += sign * sum(n[0] + n[1] for step, n in ending.tally.items() if CLOSER not in step)
    if sums:
        columns = zip(*((*key, *own) for key, own in sums.items()), strict=True)
        names = "flows", "days", "launchpads", "runs", "steps"
        await _ADD.using(on, dict(zip(names, columns, strict=True)))
