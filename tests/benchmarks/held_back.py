"""Claiming a run is to cost the same with a thousand and a million runs held back."""

import asyncio
import statistics
import time

from headrace.base.database import open_database
from headrace.engine.runs.queue import claims
from headrace.engine.runs.queue.admission import Admission
from tests.benchmarks.harness import flows
from tests.benchmarks.harness.bench import figure, print_table
from tests.support.api import ok
from tests.support.backlog import copy_run

SIZES = (1000, 1_000_000)
_ROUNDS = 100
_LATER = "clock_now() + interval '1 day'"
_KEYED = {"run_type": {"mode": "ordered", "key": "$.trigger.n"}}
_DEBOUNCED = {"run_type": {"mode": "debounce", "key": "$.trigger.n", "wait": "1d"}}
WAYS = {
    "max_concurrent": ({"max_concurrent": 1}, {"state": "'held'"}),
    "Pause": ({}, {"state": "'held'"}),
    "an ordered key": (_KEYED, {"state": "'blocked'"}),
    "debounced keys": (_DEBOUNCED, {"key": "int4send(n)"}),
    "a Delay": ({}, {"state": "'waiting'", "due": _LATER}),
    "a lower priority": ({"priority": "low"}, {}),
}
_CHANGE_KEY = """INSERT INTO key_changes (flow_id, key)
SELECT flow_id, key FROM open_runs WHERE id = $1 AND key IS NOT NULL"""


async def _median_ms(work, prepare):
    took = []
    for _ in range(_ROUNDS):
        await prepare()
        began = time.perf_counter()
        await work()
        took.append((time.perf_counter() - began) * 1000)
    return statistics.median(took)


async def _measure(site, held, probe, copies):
    """At each size, the worse of two: with plans made for a smaller table, and after ANALYZE."""
    async with open_database(site.settings.database_url, 1) as db:
        pool, admission, costs = db.pool, Admission(db, lambda tenant: None), []
        flow_id, tenant_id = await pool.fetchrow(
            "SELECT flow_id, tenant_id FROM open_runs WHERE id = $1", held
        )

        async def put_back():
            await pool.execute("UPDATE open_runs SET state = 'ready' WHERE id = $1", probe)

        async def claim():
            assert [row["id"] for row in await claims.claim(pool, 1, [], tenant_id)] == [probe]

        async def tick():
            await claims.renew(pool, {probe: 1})
            await claims.wake_due(pool)
            await admission.find_held_flows()
            await admission.admit([flow_id])

        async def both():
            claiming = await _median_ms(claim, put_back)
            return claiming, await _median_ms(tick, lambda: pool.execute(_CHANGE_KEY, held))

        for first, last in zip((0, *SIZES), SIZES, strict=False):
            copy_run(site, held, first + 1, last, runnable=False, **copies)
            stale = await both()
            await pool.execute("ANALYZE")
            costs += map(max, stale, await both())
        return costs


def main(bench):
    rows, steps = [], flows.chain(1, flows.add_one)
    for way, (settings, copies) in WAYS.items():
        with bench.site() as site, site.tenant() as api:
            front = site.serve(slots=0)
            probe = api.publish(steps, settings={"priority": "high"}).start({"n": 1})
            flow = api.publish(steps, settings=settings)
            if way == "Pause":
                ok(api.post(f"{flow.path}/pause"))
            held = flow.start({"n": 1})
            front.stop()
            claim, tick, big_claim, big_tick = asyncio.run(_measure(site, held, probe, copies))
        bench.clear()
        rows.append([way, *map(figure, (claim, big_claim, tick, big_tick))])
    print_table(
        ["Held back by", "Claim ms, 1,000", "1,000,000", "Look ms, 1,000", "1,000,000"], rows
    )
