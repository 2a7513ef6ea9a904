"""What 200 people who watch live runs cost, and how soon they see a run end."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Semaphore

import httpx

from tests.benchmarks.harness import flows
from tests.benchmarks.harness.bench import figure, print_table
from tests.benchmarks.harness.load import delivery, paced
from tests.benchmarks.harness.usage import cpu_ms_a_second, memory_mb
from tests.support.calls import call
from tests.support.receiver import Receiver


def _watch(client, run_id, watching):
    """Gives when the end was seen."""
    with client.stream("GET", f"/runs/{run_id}/events") as stream:
        watching.release()
        assert "event: end" in stream.iter_lines()
        return time.perf_counter()


def _measure(bench, site, api, post, people):
    pids, watching = bench.pids(site), Semaphore(0)
    limits = httpx.Limits(max_connections=None)
    with (
        closing(Receiver()) as receiver,
        httpx.Client(base_url=api.base_url, headers=api.headers, limits=limits, timeout=60) as web,
        ThreadPoolExecutor(people) as pool,
    ):
        receiver.hold()
        flow = api.publish({"it": call(receiver.url, "GET", policy={"timeout_ms": 60_000})})
        runs = [flow.start() for _ in range(people // 4)]
        ends = [pool.submit(_watch, web, run_id, watching) for run_id in runs * 4]
        for _ in ends:
            watching.acquire()
        cpu = cpu_ms_a_second(pids, bench.options.seconds)
        others, memory = statistics.median(paced(post, 50, 2)), memory_mb(pids[0])
        released = time.perf_counter()
        receiver.released.set()
        seen = statistics.median(end.result() - released for end in ends)
    return [people, *map(figure, (cpu, memory, others * 1000, seen * 1000))]


def main(bench):
    with bench.site() as site, site.tenant() as api:
        site.serve()
        flow = api.publish(flows.chain(10, flows.add_one), flows.UNLIMITED)
        post = delivery(flow, {"n": 0}, {"n": 10})
        rows = [_measure(bench, site, api, post, people) for people in (20, 200)]
    header = ["Watchers", "CPU ms a second", "Memory, MB", "Another run, ms", "End seen after, ms"]
    print_table(header, rows)
