"""1,000 ten-step runs are to replay in under 3 s, while another tenant's runs go on."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from statistics import median

from tests.benchmarks.harness import flows
from tests.benchmarks.harness.bench import figure, print_table
from tests.benchmarks.harness.usage import cpu_seconds, settle
from tests.support.api import ok
from tests.support.receiver import Receiver
from tests.support.replaying import edited

RUNS = 1000
LAST = "steps.answer.config.body.n"


def _replay(api, flow, edits, verdict):
    wanted = {"last": RUNS, "document": edited(ok(api.get(flow.path)), edits)}
    began = time.perf_counter()
    answer = api.post(f"{flow.path}/replay", json=wanted)
    seconds = time.perf_counter() - began
    assert ok(answer)["counts"][verdict] == RUNS
    return seconds


def _beside(neighbour, working):
    """The median and the longest of a neighbour's runs, in ms."""
    times = []
    while working(len(times)):
        began = time.perf_counter()
        neighbour.run({"n": 1})
        times.append((time.perf_counter() - began) * 1000)
    return figure(median(times)), figure(max(times))


def main(bench):
    with bench.site() as site, closing(Receiver()) as receiver, ThreadPoolExecutor(8) as pool:
        site.serve()
        api, pids = site.tenant(), bench.pids(site)
        neighbour = site.tenant("Other").publish(flows.chain(1, flows.add_one))
        neighbour.run({"n": 1})
        rows = [["None", "", "", *_beside(neighbour, lambda count: count < 100)]]
        receiver.answer = lambda received: (200, received.json)
        shapes = {"sums": flows.chain(9, flows.add_one), "writes": flows.calls(9, receiver.url)}
        for name, steps in shapes.items():
            flow = api.publish(steps)
            list(pool.map(flow.run, ({"n": number} for number in range(RUNS))))
            for verdict, edits in {"same": {}, "different": {LAST: "another"}}.items():
                settle(*pids)
                before = cpu_seconds(*pids)
                seconds = _replay(api, flow, edits, verdict)
                cpu = cpu_seconds(*pids) - before
                again = pool.submit(_replay, api, flow, edits, verdict)
                waits = _beside(neighbour, lambda count, job=again: not (count and job.done()))
                again.result()
                rows.append(
                    [f"9 {name} and a Respond, all {verdict}", figure(seconds), figure(cpu), *waits]
                )
    print_table(["Replay", "Seconds", "CPU seconds", "Other tenant: median ms", "Longest ms"], rows)
