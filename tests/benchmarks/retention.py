"""Deleting old runs is to free their space without holding up new ones."""

import statistics
import time

from tests.benchmarks.harness import flows
from tests.benchmarks.harness.bench import figure, print_table
from tests.benchmarks.harness.load import delivery, paced
from tests.support.api import ok
from tests.support.history import add_history, counted

A_SECOND, RUNS_FOR_EACH_SECOND, DAYS = 50, 40_000, 25
OLD = "SELECT count(*) FROM runs WHERE ended_at < now() - interval '25 hours'"


def main(bench):
    seconds = bench.options.seconds
    with bench.site() as site, site.tenant() as api:
        site.serve()
        flow = api.publish(flows.chain(10, flows.add_one), flows.UNLIMITED)
        first, post = flow.run({"n": 0}), delivery(flow, {"n": 0}, {"n": 10})

        def fill(run, count):
            add_history(site, run, count, DAYS)
            counted(site, 900)
            site.sql("VACUUM ANALYZE runs")
            return site.sql("SELECT pg_total_relation_size('runs') / 1e6::float")[0][0]

        def old():
            return site.sql(OLD)[0][0]

        size = fill(first, int(RUNS_FOR_EACH_SECOND * seconds))
        count, calm, busy = old(), paced(post, A_SECOND, seconds), []
        start = time.perf_counter()
        ok(api.put(f"{api.s}/retention", json={"days": 1}))
        while old() > count / 1000:
            busy += paced(post, A_SECOND, 1)
        spent = time.perf_counter() - start
        ok(api.put(f"{api.s}/retention", json={"days": 30}))
        site.sql("VACUUM runs")
        again = fill(flow.run({"n": 0}), count)
    print(f"{count:,} runs were deleted, {figure(count / spent)} a second.")
    print(f"The table had {figure(size)} MB, and {figure(again)} MB with as many runs again.\n")
    rows = [
        [name, *(figure(each(times) * 1000) for each in (statistics.median, max))]
        for name, times in (("before", calm), ("while deleting", busy))
    ]
    print_table([f"{A_SECOND} runs a second", "Median ms", "Slowest ms"], rows)
