"""Many runs that wait, and what a site costs while nothing happens."""

import time

from tests.benchmarks.harness.load import send_many
from tests.benchmarks.harness.usage import cpu_ms_a_second, settle


def count(site, rows):
    return site.sql(f"SELECT count(*) FROM {rows}")[0][0]


def wait_for(site, rows, wanted):
    """Looks seldom, so that looking is not what is measured."""
    deadline = time.monotonic() + 600
    while (found := count(site, rows)) != wanted:
        if time.monotonic() > deadline:
            raise SystemExit(f"There are {found:,} {rows}, not {wanted:,}.")
        time.sleep(0.25)


def park(site, flow, runs, body=b"{}"):
    """Start this many runs by webhook, and wait until each is parked."""
    before = count(site, "open_runs")
    assert send_many(flow, runs, body) == {202: runs}
    wait_for(site, "open_runs WHERE state = 'waiting'", before + runs)


def idle_cpu_ms(site, pids, seconds):
    """CPU time a second, after PostgreSQL has tidied up behind what came before."""
    site.sql("VACUUM ANALYZE")
    site.sql("CHECKPOINT")
    settle(*pids)
    return cpu_ms_a_second(pids, seconds)
