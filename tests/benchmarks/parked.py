"""100,000 parked runs are to add no worker memory and no idle CPU."""

from tests.benchmarks.harness import flows
from tests.benchmarks.harness.bench import figure, print_table
from tests.benchmarks.harness.parking import idle_cpu_ms, park
from tests.benchmarks.harness.usage import memory_mb

SIZES = (0, 10_000, 100_000)


def main(bench):
    rows = []
    with bench.site() as site, site.tenant() as api:
        site.serve()
        steps = {"wait": {"type": "delay", "config": {"duration": "7d"}}}
        flow, pids = api.publish(steps, flows.UNLIMITED), bench.pids(site)
        for before, size in zip((0, *SIZES), SIZES, strict=False):
            park(site, flow, size - before)
            idle = idle_cpu_ms(site, pids, 2 * bench.options.seconds)
            rows.append([f"{size:,}", figure(memory_mb(pids[0])), figure(idle)])
    print_table(["Parked runs", "Memory, MB", "Idle CPU, ms a second"], rows)
