"""Five workloads, each one POST that waits for its answer, beside the floor and the peers."""

import json
import sys
from collections.abc import Callable
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import httpx

from tests.benchmarks.harness import flows
from tests.benchmarks.harness.bench import figure, print_table
from tests.benchmarks.harness.load import Measured, Post, delivery, measure
from tests.benchmarks.harness.outside import installed, started
from tests.benchmarks.harness.usage import memory_mb
from tests.support.servers import new_database
from tests.support.waiting import until

CLIENTS = 32


class Workload(NamedTuple):
    steps: Callable
    """From the outside service's URL."""
    answer: int
    items: int = 0
    child: dict | None = None
    """The steps of the flow `child`, which it calls."""

    @property
    def payload(self):
        return {"n": 0, "items": list(range(self.items))}

    def published(self, api, service):
        """Gives the Post that runs it on Headrace."""
        if self.child:
            api.publish(self.child, slug="child")
        flow = api.publish(self.steps(service), flows.UNLIMITED)
        return delivery(flow, self.payload, {"n": self.answer})


WORKLOADS = {
    "respond": Workload(lambda url: flows.chain(0, flows.add_one), 0),
    "chain10": Workload(lambda url: flows.chain(10, flows.add_one), 10),
    "effects3": Workload(lambda url: flows.calls(3, url), 3),
    "loop1000": Workload(lambda url: flows.loop(), 1000, items=1000),
    "children3": Workload(
        lambda url: flows.children(3, "child"), 3, child=flows.chain(1, flows.add_one)
    ),
}


@contextmanager
def headrace(bench, service):
    """Gives a function from a workload's name to its Post, and the process trees, server first."""
    with bench.site() as site, site.tenant() as api:
        site.serve()
        yield (lambda name: WORKLOADS[name].published(api, service)), bench.pids(site)


def _unsigned(url, name):
    workload = WORKLOADS[name]
    return Post(f"{url}/{name}", json.dumps(workload.payload).encode(), {"n": workload.answer})


@contextmanager
def peer(module, bench, service):
    database, python = new_database(bench.urls["postgres"]), installed(".venv-peers") / "bin/python"
    with started(module, database, service, python=python) as (url, pid):
        yield partial(_unsigned, url), [pid, bench.postgres]


@contextmanager
def n8n(bench, service):
    installed(".venv-n8n")
    with started("n8n", new_database(bench.urls["postgres"]), service, bench.folder) as (url, pid):

        def post(name):
            """n8n listens before its webhooks are there, and its compiler needs a while."""
            call = _unsigned(f"{url}/webhook", name)
            ask = partial(httpx.post, call.url, json=WORKLOADS[name].payload, timeout=60)
            until(lambda: ask().content.startswith(b'{"n"'), 120)
            measure(call, 4, 5, [])
            return call

        yield post, [pid, bench.postgres]


SYSTEMS = {
    "floor": partial(peer, "floor"),
    "dbos": partial(peer, "dbos"),
    "n8n": n8n,
    "headrace": headrace,
}


class Result(NamedTuple):
    alone: Measured
    together: Measured
    memory_mb: float


def _measure(post, workload, seconds, pids):
    measure(post, 1 if workload.items else CLIENTS, seconds / 3, pids)
    alone = measure(post, 1, seconds / 2, pids)
    # Fewer clients where one wave of them all would outlast the time allowed.
    clients = max(1, min(CLIENTS, int(seconds * alone.runs_per_s)))
    return Result(alone, measure(post, clients, seconds, pids), memory_mb(pids[0]))


def main(bench):
    names, results = bench.options.workloads, {}
    if "n8n" in bench.options.systems:  # Its peer has no child flows.
        names = [name for name in names if not WORKLOADS[name].child]
    with started("service") as (service, _):
        for system in bench.options.systems:
            with SYSTEMS[system](bench, f"{service}/") as (post, pids):
                for name in names:
                    print(f"Measuring {name} on {system}", file=sys.stderr)
                    result = _measure(post(name), WORKLOADS[name], bench.options.seconds, pids)
                    results.setdefault(system, []).append(result)
            bench.clear()
    print_table(["", *names], _rows(results, bench.postgres))


def _rows(results, postgres):
    sections = [
        ("CPU ms a run", True, lambda result: result.together.total_cpu_ms),
        ("Of that, in PostgreSQL", False, lambda result: result.together.cpu_ms[postgres]),
        ("Median ms, one client", True, lambda result: result.alone.median_ms),
        ("Runs a second", False, lambda result: result.together.runs_per_s),
        ("Server's memory, MB", False, lambda result: result.memory_mb),
    ]
    for title, compared, read in sections:
        values = {system: list(map(read, found)) for system, found in results.items()}
        yield [f"**{title}**", *[""] * len(next(iter(values.values())))]
        yield from ([system, *map(figure, row)] for system, row in values.items())
        for over, under in (("dbos", "headrace"), ("n8n", "headrace"), ("headrace", "floor")):
            if compared and over in values and under in values:
                pairs = zip(values[over], values[under], strict=True)
                yield [f"{over} / {under}", *(f"{a / b:.1f}x" for a, b in pairs)]
