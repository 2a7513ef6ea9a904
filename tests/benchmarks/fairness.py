"""With 100,000 runs queued by one tenant, another tenant's run is to start within 250 ms."""

import statistics
import time
from contextlib import closing

from tests.benchmarks.harness import flows
from tests.benchmarks.harness.bench import figure, print_table
from tests.support.backlog import copy_run
from tests.support.receiver import Receiver
from tests.support.waiting import until

QUEUED = 100_000
SLOW_CALL = 2


def _answer_slowly(received):
    time.sleep(SLOW_CALL)
    return 200, received.json


def _measure(bench, steps):
    with bench.site() as site:
        front = site.serve(slots=0)
        busy = site.tenant("Busy").publish(steps)
        quiet = site.tenant("Quiet").publish(flows.chain(1, flows.add_one))
        copy_run(site, busy.start({"n": 1}), 1, QUEUED)
        front.stop()
        site.sql("ANALYZE")
        site.serve()
        until(lambda: site.sql("SELECT FROM runs WHERE status IS NOT NULL LIMIT 1"), 60)
        quiet.run({"n": 1})
        took, deadline = [], time.monotonic() + bench.options.seconds
        while (sent := time.monotonic()) < deadline:
            assert quiet.run({"n": 1})["output"] == {"n": 2}
            took.append((time.monotonic() - sent) * 1000)
            time.sleep(0.05)
        waits = site.sql(
            "SELECT date_part('epoch', started_at - queued_at) * 1000 FROM runs "
            "WHERE flow_id = (SELECT id FROM flows WHERE slug = $1)",
            quiet.slug,
        )
        ((left,),) = site.sql("SELECT count(*) FROM open_runs")
    waits = [wait for (wait,) in waits]
    figures = (statistics.median(waits), max(waits), statistics.median(took), max(took))
    return [f"{left:,}", len(took), *map(figure, figures)]


def main(bench):
    with closing(Receiver()) as receiver:
        receiver.answer = _answer_slowly
        kinds = {
            "ten computing steps": flows.chain(10, flows.add_one),
            f"a call that takes {SLOW_CALL} s": flows.calls(1, receiver.url),
        }
        rows = [[name, *_measure(bench, steps)] for name, steps in kinds.items()]
    header = ["The queued runs", "Left", "Samples", "Start, median ms", "worst"]
    print_table([*header, "Answer, median ms", "worst"], rows)
