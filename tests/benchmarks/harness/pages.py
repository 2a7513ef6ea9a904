"""Times pages as a signed-in person asks for them."""

import statistics
import time

from tests.benchmarks.harness.bench import figure
from tests.benchmarks.harness.usage import cpu_seconds

COLUMNS = ["Median ms", "Slowest ms", "CPU ms"]


def time_page(person, path, pids, times=15):
    """Figures for COLUMNS, after one request that compiles the templates."""
    person.get(path).raise_for_status()
    taken, before = [], cpu_seconds(*pids)
    for _ in range(times):
        began = time.perf_counter()
        person.get(path).raise_for_status()
        taken.append(time.perf_counter() - began)
    cpu = (cpu_seconds(*pids) - before) / times
    return [figure(seconds * 1000) for seconds in (statistics.median(taken), max(taken), cpu)]
