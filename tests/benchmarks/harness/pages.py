"""Times pages as a signed-in person asks for them."""

import statistics
import time
from contextlib import contextmanager

import httpx

from tests.benchmarks.harness.bench import figure
from tests.benchmarks.harness.usage import cpu_seconds
from tests.support.pages import PASSWORD

COLUMNS = ["Median ms", "Slowest ms", "CPU ms"]
_TIMES = 15


@contextmanager
def signed_in(api):
    """A client whose addresses are within the Solution."""
    with httpx.Client(base_url=f"{api.url}/t/{api.tenant}/s/{api.solution}/") as person:
        assert person.post(api.invite_url, data={"password": PASSWORD}).status_code == 303
        yield person


def time_page(person, path, pids):
    """Figures for COLUMNS, after one request that compiles the templates."""
    person.get(path).raise_for_status()
    taken, before = [], cpu_seconds(*pids)
    for _ in range(_TIMES):
        began = time.perf_counter()
        person.get(path).raise_for_status()
        taken.append(time.perf_counter() - began)
    cpu = (cpu_seconds(*pids) - before) / _TIMES
    return [figure(seconds * 1000) for seconds in (statistics.median(taken), max(taken), cpu)]
