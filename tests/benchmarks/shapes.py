"""What a run costs by its payload's size and its flow's shape."""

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


def _nested(api, depth):
    def call(path):
        config = {"flow": child.slug, "input": {"n": f"{{{{ {path} }}}}"}}
        return {"type": "subflow", "config": config}

    steps = flows.chain(1, flows.add_one)
    for _ in range(depth):
        child = api.publish(steps)
        steps = flows.chain(1, call, ".output.n")
    return steps


def main(bench):
    small, rows, seconds = {"n": 0}, [], bench.options.seconds
    with started("service") as (service, _), bench.site() as site, site.tenant() as api:
        site.serve()
        writes = flows.loop(10_000)
        writes["add"] = flows.calls(1, f"{service}/")["s1"] | {"next": None}
        cases = [
            ("10 steps, 1 KB passed on", _passing_on(10), _rows(10), 0, 32),
            ("10 steps, 100 KB passed on", _passing_on(10), _rows(1000), 0, 4),
            ("10 steps, 0.9 MB passed on", _passing_on(10), _rows(8000), 0, 1),
            ("10 steps, 9 MB passed on", _passing_on(10), _rows(80_000), 0, 1),
            ("49 steps in a row", flows.chain(49, flows.add_one), small, 49, 4),
            ("499 steps in a row", flows.chain(499, flows.add_one), small, 499, 4),
            ("10 branches and a Join", _wide(10), small, 0, 4),
            ("100 branches and a Join", _wide(100), small, 0, 4),
            ("A Subflow", _nested(api, 1), small, 1, 32),
            ("Subflows 5 deep", _nested(api, 5), small, 1, 32),
            ("A Loop of 1,000 writes", writes, small | {"items": [0] * 1000}, 1000, 1),
            ("A Loop of 10,000 writes", writes, small | {"items": [0] * 10_000}, 10_000, 1),
        ]
        for title, steps, payload, answer, clients in cases:
            post = delivery(api.publish(steps, flows.UNLIMITED), payload, {"n": answer})
            found = measure(post, clients, seconds, bench.pids(site))
            rows.append([title, clients, figure(found.total_cpu_ms), figure(found.median_ms)])
    print_table(["", "Clients", "CPU ms a run", "Median ms"], rows)
