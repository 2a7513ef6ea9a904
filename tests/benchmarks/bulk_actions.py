"""One call is to cancel, retry or rerun thousands of runs."""

import time

from tests.benchmarks.harness import flows
from tests.benchmarks.harness.bench import figure, print_table
from tests.benchmarks.harness.usage import cpu_seconds, settle
from tests.support.api import ok

RUNS = 2000


def act(flow, action, pids):
    selection, done, calls = {"filter": {}}, 0, 0
    began, before = time.perf_counter(), cpu_seconds(*pids)
    while selection != {"ids": []}:
        outcome = ok(flow.api.post(f"{flow.path}/runs/bulk", json={"action": action} | selection))
        selection, done, calls = {"ids": outcome["remaining"]}, done + outcome["done"], calls + 1
    taken = time.perf_counter() - began
    settle(*pids)
    return [action, done, calls, figure(taken), figure((cpu_seconds(*pids) - before) / done * 1000)]


def main(bench):
    with bench.site() as site, site.tenant() as api:
        site.serve()
        flow, pids = api.publish(flows.chain(3, flows.add_one)), bench.pids(site)
        ok(api.post(f"{flow.path}/pause"))
        for _ in range(RUNS):
            flow.start({"n": 0})
        rows = [act(flow, action, pids) for action in ("cancel", "retry", "rerun")]
    print_table(["Action", "Runs", "Calls", "Seconds", "CPU ms a run"], rows)
