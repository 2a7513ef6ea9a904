"""What a run costs by its way in, its payload's size and its flow's shape."""

from tests.benchmarks.harness import flows
from tests.benchmarks.harness.bench import figure, print_table
from tests.benchmarks.harness.load import delivery, measure
from tests.benchmarks.harness.outside import started


def _passing_on(length):
    """Each step passes the whole payload on."""

    def step(path):
        return {"type": "map", "config": {"value": f"{{{{ {path.removesuffix('.n')} }}}}"}}

    return flows.chain(length, step, ".n")


def _wide(branches):
    names = [f"b{number}" for number in range(branches)]
    return (
        {"fork": {"type": "parallel", "next": names}}
        | {name: flows.add_one("$.trigger.n") | {"next": "meet"} for name in names}
        | {"meet": {"type": "join", "next": "answer"}}
        | flows.chain(0, flows.add_one)
    )


def _rows(count):
    row = {"sku": "tea-0001", "price": 19.99, "tags": ["loose", "green"], "note": "x" * 30}
    return {"n": 0, "rows": [row | {"id": number} for number in range(count)]}


def main(bench):
    small, rows, seconds = {"n": 0}, [], bench.options.seconds
    with started("service") as (service, _):
        writes = flows.loop(10_000)
        writes["add"] = flows.calls(1, f"{service}/")["s1"] | {"next": None}
        cases = [
            ("10 steps, 1 KB passed on", _passing_on(10), _rows(10), 0, 32),
            ("10 steps, 100 KB passed on", _passing_on(10), _rows(1000), 0, 4),
            ("10 steps, 9 MB passed on", _passing_on(10), _rows(80_000), 0, 1),
            ("499 steps in a row", flows.chain(499, flows.add_one), small, 499, 4),
            ("100 branches and a Join", _wide(100), small, 0, 4),
            ("A Loop of 100 writes", writes, small | {"items": [0] * 100}, 100, 1),
            ("A Loop of 2,000 writes", writes, small | {"items": [0] * 2000}, 2000, 1),
        ]
        in_order = flows.chain(10, flows.add_one)
        for queued in (False, True):
            with bench.site() as site, site.tenant() as api:
                site.serve(*["--web-only"] * queued)
                way = "through the queue, on a worker" if queued and site.worker() else "in place"
                wanted = [(f"10 steps, {way}", in_order, small, 10, 32), *([] if queued else cases)]
                for title, steps, payload, answer, clients in wanted:
                    post = delivery(api.publish(steps, flows.UNLIMITED), payload, {"n": answer})
                    found = measure(post, clients, seconds, bench.pids(site))
                    rows.append(
                        [title, clients, figure(found.total_cpu_ms), figure(found.median_ms)]
                    )
    print_table(["", "Clients", "CPU ms a run", "Median ms"], rows)
