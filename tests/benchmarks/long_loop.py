"""A Loop of 100,000 items is to cost no more for each item than one of 1,000."""

from tests.benchmarks.harness import flows
from tests.benchmarks.harness.bench import figure, print_table
from tests.benchmarks.harness.load import delivery, measure
from tests.benchmarks.harness.usage import memory_mb

SIZES = (1000, 10_000, 100_000)


def main(bench):
    rows, costs = [], []
    with bench.site() as site, site.tenant() as api:
        site.serve()
        flow, pids = api.publish(flows.loop(max(SIZES)), flows.UNLIMITED), bench.pids(site)
        posts = [delivery(flow, {"items": list(range(size))}, {"n": size}) for size in SIZES]
        measure(posts[0], 1, 1, pids)
        for size, post in zip(SIZES, posts, strict=True):
            measured = measure(post, 1, bench.options.seconds, pids)
            costs.append(measured.total_cpu_ms * 1000 / size)
            figures = (measured.median_ms, costs[-1], costs[-1] / costs[0], memory_mb(pids[0]))
            rows.append([f"{size:,}", measured.runs, *map(figure, figures)])
    header = ["Items", "Runs", "Median ms", "CPU µs an item", "Against 1,000", "Memory, MB"]
    print_table(header, rows)
