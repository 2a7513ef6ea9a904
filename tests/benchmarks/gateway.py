"""A gateway call is to cost about what a webhook delivery does."""

from tests.benchmarks.harness import flows
from tests.benchmarks.harness.bench import figure, print_table
from tests.benchmarks.harness.load import Post, delivery, measure
from tests.support.api import ok


def main(bench):
    rows = []
    with bench.site() as site, site.tenant() as api:
        site.serve()
        flow, pids = api.publish(flows.chain(0, flows.add_one), flows.UNLIMITED), bench.pids(site)
        hook = delivery(flow, {"n": 0}, {"n": 0})
        endpoint = {"flow": flow.slug, "rate_limit": 10**9}
        url = ok(api.put(f"{api.s}/endpoints/bench", json=endpoint))["url"]
        call = Post(url, hook.body, hook.expect, {"authorization": f"Bearer {api.token}"})
        for name, post in (("webhook", hook), ("gateway", call)):
            measure(post, 32, 1, pids)
            one, many = (measure(post, n, bench.options.seconds, pids) for n in (1, 32))
            rows.append([name, *map(figure, (one.median_ms, many.runs_per_s, many.total_cpu_ms))])
    print_table(["Through", "Median ms, 1 client", "Runs a second, 32", "CPU ms a run, 32"], rows)
