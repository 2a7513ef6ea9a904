"""One tenant asks for all of something that a process shares: slots, sockets, mail, threads."""

import time
from collections import Counter

from tests.benchmarks.harness import flows
from tests.benchmarks.harness.cases import run_cases
from tests.benchmarks.harness.load import send_many
from tests.support.calls import call

HANGS = 25
"""Seconds: just under a step's time limit."""


def _timed(work):
    began = time.monotonic()
    work()
    return f"{(time.monotonic() - began) * 1000:,.0f} ms"


def _ends(site):
    codes = "SELECT status, convert_from(error, 'UTF8')::json ->> 'code' FROM runs"
    failures = Counter(code for _, code in site.sql(codes) if code)
    return f"failed: {dict(failures) or 'none'}"


def hanging_api(case):
    """600 runs on a hanging API, in each of two tenants"""
    with case.site.tenant("Second") as second, case.site.tenant("Third") as third:
        steps = {"it": call(case.slow_url(HANGS), "GET")}
        hanging = [api.publish(steps, flows.UNLIMITED) for api in (case.api, second)]
        own, thirds = (api.publish(flows.chain(1, flows.add_one)) for api in (case.api, third))
        with case.measured():
            for flow in hanging:
                send_many(flow, 600 * case.size)
            times = [_timed(lambda flow=flow: flow.run({"n": 1})) for flow in (own, thirds)]
        case.server.kill()
    return f"its other flow: {times[0]}; a third tenant's: {times[1]}; {_ends(case.site)}"


def main(bench):
    run_cases(bench, [hanging_api])
