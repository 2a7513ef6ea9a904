"""How long the commands take, and what a server uses when idle and over many runs."""

import statistics
import subprocess
import time

from tests.benchmarks.harness.bench import figure, print_table
from tests.benchmarks.harness.load import measure
from tests.benchmarks.harness.outside import started
from tests.benchmarks.harness.usage import cpu_ms_a_second, memory_mb, settle
from tests.benchmarks.workloads import WORKLOADS
from tests.support.paths import EXAMPLES
from tests.support.servers import HEADRACE, clean_environment

EXAMPLE = EXAMPLES / "order-total.yaml"
RUNS = (10_000, 100_000, 180_000)
"""The last is an hour at 50 runs a second."""


def _seconds(work, times=5):
    """The median, after one try that warms the caches."""

    def timed():
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return figure(statistics.median([timed() for _ in range(times + 1)][1:]))


def _commands(folder):
    (given := folder / "order.json").write_text('{"lines": [{"price": 1}]}')
    environment = clean_environment() | {"HEADRACE_DATA": str(folder / "own")}

    def command(*arguments):
        line = [HEADRACE, *arguments]
        return lambda: subprocess.run(line, env=environment, check=True, capture_output=True)

    yield ["headrace check, s", _seconds(command("check", EXAMPLE))]
    yield ["headrace run, s", _seconds(command("run", EXAMPLE, "--input", given))]


def main(bench):
    rows = list(_commands(bench.folder))
    with started("service") as (service, _), bench.site() as site, site.tenant() as api:
        began = time.perf_counter()
        site.serve()
        rows.append(["headrace serve, until it answers, s", figure(time.perf_counter() - began)])
        pids, seconds = bench.pids(site), bench.options.seconds
        settle(*pids)
        rows.append(["Idle CPU, ms a second", figure(cpu_ms_a_second(pids, seconds))])
        rows.append(["Memory at the start, MB", figure(memory_mb(pids[0]))])
        posts = [WORKLOADS[name].published(api, f"{service}/") for name in ("chain10", "effects3")]
        done = 0
        for wanted in RUNS:
            while done < wanted:
                done += sum(measure(post, 32, 2, []).runs for post in posts)
            rows.append([f"After {wanted:,} runs, MB", figure(memory_mb(pids[0]))])
    print_table(["", ""], rows)
