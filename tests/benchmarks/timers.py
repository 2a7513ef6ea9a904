"""A timer is to fire within 100 ms at the median, and 10,000 due together once each."""

import json
import statistics
import time
from datetime import datetime

from headrace.base.times import iso
from tests.benchmarks.harness import flows
from tests.benchmarks.harness.bench import figure, print_table
from tests.benchmarks.harness.parking import count, park, wait_for
from tests.benchmarks.harness.usage import cpu_seconds
from tests.support.api import ok

ALONE, TOGETHER = 100, 10_000
STEPS = {
    "wait": {"type": "delay", "config": {"until": "{{ $.trigger.at }}"}, "next": "fired"},
    "fired": {"type": "emit_event", "config": {"name": "fired", "payload": "{{ $.run.id }}"}},
}


def _alone(api):
    flow, first = api.publish(STEPS), time.time() + 10
    due = {flow.start({"at": iso(at)}): at for at in (first + n * 0.137 for n in range(ALONE))}
    time.sleep(max(0, max(due.values()) + 1 - time.time()))
    woke = {run: api.steps(api.ended(run))["wait"]["output"]["resumed_at"] for run in due}
    late = [(datetime.fromisoformat(woke[run]).timestamp() - at) * 1000 for run, at in due.items()]
    figures = (statistics.median(late), statistics.quantiles(late, n=20)[-1], max(late))
    print_table(["Timers", "Median ms late", "95th", "Worst"], [[ALONE, *map(figure, figures)]])


def _together(bench, site, api):
    """Each firing leaves a run of a paused listener, so firings are counted apart from timers."""
    on_fired = {"type": "event", "config": {"name": "fired"}}
    listener = api.publish({"a": {"type": "parallel"}}, on_fired)
    ok(api.post(f"{listener.path}/pause"))
    due, pids = time.time() + 86400, bench.pids(site)
    park(site, api.publish(STEPS, flows.UNLIMITED), TOGETHER, json.dumps({"at": iso(due)}).encode())
    site.move_clock(due - 3 - time.time())
    before = cpu_seconds(*pids)
    wait_for(site, "open_runs WHERE NOT gated", 0)
    cpu = (cpu_seconds(*pids) - before) * 1000 / TOGETHER
    fired = count(site, "runs WHERE trigger = 'event'")
    distinct = count(site, "(SELECT DISTINCT payload FROM runs WHERE trigger = 'event') timers")
    if not fired == distinct == TOGETHER:
        raise SystemExit(f"{distinct:,} of {TOGETHER:,} timers fired {fired:,} times.")
    last = site.sql("SELECT max(ended_at) FROM runs")[0][0].timestamp() - due
    header = ["Due together", "Firings", "All ended after, s", "CPU ms each"]
    print_table(header, [[f"{TOGETHER:,}", f"{fired:,}", figure(last), figure(cpu)]])


def main(bench):
    with bench.site() as site, site.tenant() as api:
        site.serve()
        site.worker()
        _alone(api)
        print()
        _together(bench, site, api)
