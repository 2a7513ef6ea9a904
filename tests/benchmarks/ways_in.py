"""What a run of ten steps costs by its way in. The queue is to cost at most twice as much."""

import json
from dataclasses import replace

from tests.benchmarks.harness import flows
from tests.benchmarks.harness.bench import figure, print_table
from tests.benchmarks.harness.load import Post, delivery, measure
from tests.support.api import ok
from tests.support.waiting import until

STEPS = flows.chain(10, flows.add_one)
PAYLOADS = [{"n": 0}, *({"n": 0, "rows": [{"item": "x" * 86}] * size} for size in (100, 1000))]


def _ways(api, payload):
    flow = api.publish(STEPS, flows.UNLIMITED)
    name = flow.slug
    api.publish(STEPS, {"type": "event", "config": {"name": name}})
    hook = delivery(flow, payload, {"n": 10})
    gateway = ok(api.put(f"{api.s}/endpoints/{name}", json={"flow": name, "rate_limit": 10**9}))
    called = Post("", hook.body, hook.expect, {"authorization": f"Bearer {api.token}"})
    base = f"{api.url}/api/v1"
    return {
        "Webhook, waiting": hook,
        "Webhook, acknowledged": replace(hook, url=flow.hook["url"], expect=None),
        "Gateway": replace(called, url=gateway["url"]),
        "API, waiting": replace(called, url=f"{base}{flow.path}/runs?wait=60", within="output"),
        "Event": replace(called, url=f"{base}{api.s}/events/{name}", expect=None),
    }


def main(bench):
    seconds, rows = bench.options.seconds, {}
    for queued in (False, True):
        with bench.site() as site, site.tenant() as api:
            site.serve(*["--web-only"] * queued)
            if queued:
                site.worker()

            def drained(site=site):
                until(lambda: not site.sql("SELECT FROM open_runs LIMIT 1"), 120)

            for payload in PAYLOADS:
                size = f"{len(json.dumps(payload)) / 1000:.0f} KB"
                for name, post in _ways(api, payload).items():
                    pids = bench.pids(site)
                    one, many = (measure(post, n, seconds / 2, pids, drained) for n in (1, 32))
                    row = rows.setdefault(f"{name}, {size}", [])
                    row += [many.total_cpu_ms, one.median_ms]
            assert not site.sql("SELECT FROM runs WHERE status <> 'success' LIMIT 1")
        bench.clear()
    columns = ["CPU ms a run", "Median ms, one client"]
    print_table(
        ["", *columns, *(f"With a worker: {column}" for column in columns)],
        [[name, *map(figure, figures)] for name, figures in rows.items()],
    )
