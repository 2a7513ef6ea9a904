"""A Solution's overview: each flow's open runs, and its runs of the last 24 hours."""

from collections import Counter
from dataclasses import dataclass, field

from headrace.base.data import Json
from headrace.base.database import Sql
from headrace.base.times import iso
from headrace.engine.declarations.outcomes import ENDED, OPEN
from headrace.engine.runs.record import WHY_QUEUED
from headrace.features.analytics.report import PERIODS
from headrace.features.monitoring.run_queries import LEASED, newest_of
from headrace.tenants.scope import Scope

_OLDEST, _NEWEST = 5000, 1000
"""How many of a flow's oldest and newest open runs are counted. Running ones always are."""

_FLOWS = Sql("SELECT id, slug, name, paused FROM flows WHERE solution_id = :solution_id")
_OPEN = Sql(f"""
SELECT flow_id, state, count(*) FROM (
    SELECT o.* FROM flows f, LATERAL (
        (SELECT flow_id, id, state FROM open_runs
         WHERE {newest_of("flow_id", "f.id", _OLDEST, "ASC")})
        UNION ALL
        (SELECT flow_id, id, state FROM open_runs WHERE {newest_of("flow_id", "f.id", _NEWEST)})
    ) o WHERE f.solution_id = :solution_id
    UNION
    SELECT flow_id, id, 'running' FROM ({LEASED}) leased
    WHERE flow_id IN (SELECT id FROM flows WHERE solution_id = :solution_id)
) seen GROUP BY flow_id, state
""")
_ENDED = Sql(f"""
SELECT flow_id, {", ".join(f"sum(statuses[{n}])" for n in range(1, len(ENDED) + 1))}
FROM flows f JOIN roll_ups ON flow_id = f.id
WHERE solution_id = :solution_id AND width = :width AND start >= :since GROUP BY flow_id
""")
_UNRESOLVED = Sql("""
SELECT count(*) FROM runs WHERE solution_id = :solution_id AND unresolved > 0
""")


@dataclass(slots=True)
class Activity:
    slug: str
    name: str
    paused: bool
    statuses: Counter[str] = field(default_factory=Counter)
    """Counts of the open runs, and of the ended runs of the last 24 hours."""
    why_queued: Counter[str] = field(default_factory=Counter)

    @property
    def open(self) -> int:
        return sum(self.statuses[status] for status in OPEN)

    def public(self) -> dict[str, Json]:
        return {
            "flow": self.slug,
            "name": self.name,
            "statuses": dict(+self.statuses),
            "ended": self.statuses.total() - self.open,
            "more_open": self.open >= _OLDEST + _NEWEST,
            "queued": [{"reason": why, "runs": n} for why, n in self.why_queued.most_common()],
        }


async def needing_attention(scope: Scope) -> int:
    """How many runs have a write whose outcome is unknown."""
    return int((await _UNRESOLVED.all(scope.db, solution_id=scope.solution.id))[0][0])


async def overview(scope: Scope) -> dict[str, Json]:
    """Lists the flows with recent runs: first those with failures, then those with open runs."""
    pool, solution_id, day = scope.db, scope.solution.id, PERIODS["24h"]
    flows = {
        row["id"]: Activity(*row[1:]) for row in await _FLOWS.all(pool, solution_id=solution_id)
    }
    since = day.starts(scope.platform.clock.now())[0]
    for flow_id, state, count in await _OPEN.all(pool, solution_id=solution_id):
        if flow := flows.get(flow_id):
            why = WHY_QUEUED.get("paused" if state == "held" and flow.paused else state)
            flow.statuses["queued" if why else state] += count
            flow.why_queued.update({why: count} if why else {})
    ended = await _ENDED.all(pool, solution_id=solution_id, width=day.roll_up_width, since=since)
    for flow_id, *counts in ended:
        if flow := flows.get(flow_id):
            flow.statuses.update(dict(zip(ENDED, counts, strict=True)))
    active = [flow for flow in flows.values() if flow.statuses.total()]
    active.sort(key=lambda flow: (not flow.statuses["error"], not flow.open, flow.name.casefold()))
    return {
        "since": iso(since),
        "statuses": dict(sum((flow.statuses for flow in active), Counter[str]())),
        "ended": sum(flow.statuses.total() - flow.open for flow in active),
        "needs_attention": await needing_attention(scope),
        "flows": [flow.public() for flow in active],
    }
