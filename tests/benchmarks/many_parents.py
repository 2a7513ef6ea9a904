"""1,000 runs that each wait for a Subflow all finish on one worker slot."""

import time

from tests.benchmarks.harness import flows
from tests.benchmarks.harness.bench import figure, print_table
from tests.benchmarks.harness.usage import cpu_seconds
from tests.support.backlog import copy_run

SIZES = (100, 1000)


def _measure(bench, parents):
    with bench.site() as site, site.tenant() as api:
        site.serve(slots=0)
        child = api.publish(flows.chain(1, flows.add_one))

        def call(path):
            config = {"flow": child.slug, "input": {"n": f"{{{{ {path} }}}}"}}
            return {"type": "subflow", "config": config}

        parent = api.publish(flows.chain(1, call, ".output.n"))
        copy_run(site, parent.start({"n": 1}), 1, parents - 1)
        site.worker(slots=1)
        pids = bench.pids(site)
        began, cpu = time.monotonic(), sum(map(cpu_seconds, pids))
        while site.sql("SELECT FROM open_runs LIMIT 1"):
            time.sleep(0.2)
        seconds, cpu = time.monotonic() - began, sum(map(cpu_seconds, pids)) - cpu
        assert [run["output"] for run in parent.runs()] == [{"n": 2}] * parents
        assert len(child.runs()) == parents
    return [f"{parents:,}", figure(seconds), figure(cpu * 1000 / parents)]


def main(bench):
    rows = [_measure(bench, parents) for parents in SIZES]
    print_table(["Parents", "Seconds", "CPU ms for a parent and its child"], rows)
