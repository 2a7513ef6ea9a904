"""The page of a run of 10,000 iterations is to open as fast as that of a run of ten."""

import time
from contextlib import closing

from tests.benchmarks.harness import flows
from tests.benchmarks.harness.bench import figure, print_table
from tests.benchmarks.harness.pages import COLUMNS, time_page
from tests.benchmarks.harness.usage import cpu_seconds
from tests.support.pages import page_client
from tests.support.receiver import Receiver
from tests.support.waiting import until

SIZES = (10, 10_000)


def once(pids, call, *args, **options):
    """Figures for COLUMNS. A process reads a run's whole trail when it first shows that run."""
    began, before = time.perf_counter(), cpu_seconds(*pids)
    call(*args, **options)
    taken, cpu = time.perf_counter() - began, cpu_seconds(*pids) - before
    return [figure(seconds * 1000) for seconds in (taken, taken, cpu)]


def main(bench):
    rows = []
    with bench.site() as site, site.tenant() as api, closing(Receiver()) as receiver:
        site.serve()
        write = {"type": "http_request", "config": {"method": "POST", "url": receiver.url}}
        bodies = {"sums": flows.loop(max(SIZES)), "writes": flows.loop(max(SIZES)) | {"add": write}}
        with page_client(api) as person:
            for name, steps in bodies.items():
                flow = api.publish(steps)
                for size in SIZES:
                    path = f"runs/{flow.start({'items': list(range(size))})}"
                    until(lambda at=path: api.get(f"/{at}?wait=60").json()["ended_at"], 600)
                    pids, label = bench.pids(site), f"{size:,} {name}"
                    rows.append([f"{label}: the first view", *once(pids, person.get, path)])
                    paging = once(pids, api.every, f"/{path}/steps", limit=100)
                    rows.append([f"{label}: every page of the API", *paging])
                    views = {
                        "the page": "",
                        "a step's passes": "/passes/items/add",
                        "the last pass": f"?pass=items.{size - 1}",
                    }
                    for view, rest in views.items():
                        figures = time_page(person, path + rest, pids)
                        rows.append([f"{label}: {view}", *figures])
    print_table(["Run", *COLUMNS], rows)
