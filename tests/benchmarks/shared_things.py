"""One tenant asks for all of something that a process shares: slots, sockets, mail, threads."""

import json
import resource
import socket
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import httpx
import psutil

from tests.benchmarks.harness import flows
from tests.benchmarks.harness.cases import run_cases
from tests.benchmarks.harness.load import send_many
from tests.benchmarks.harness.outside import started
from tests.benchmarks.harness.parking import wait_for
from tests.benchmarks.neighbours import ROWS, evaluating
from tests.support.api import ok
from tests.support.calls import call, loop
from tests.support.facts import Facts

HANGS = 25
"""Seconds: just under a step's time limit."""
WATCHED = 8
"""Seconds for which a load that would go on for long is watched."""


def _timed(work):
    began = time.monotonic()
    work()
    return f"{(time.monotonic() - began) * 1000:,.0f} ms"


def _failures(site):
    codes = "SELECT convert_from(error, 'UTF8')::json ->> 'code' FROM runs WHERE error IS NOT NULL"
    return f"failed: {dict(Counter(code for (code,) in site.sql(codes))) or 'none'}"


def _succeeds(flow):
    assert flow.run({"n": 1})["status"] == "success"


@contextmanager
def _unfinished(case):
    """Measures a load, and does not wait for the rest of it."""
    try:
        with case.measured():
            yield
    finally:
        case.server.kill()


def many_loops(case):
    """120 runs of a concurrency-100 Loop on a slow API"""
    steps = {"each": loop(list(range(300)), "it", concurrency=100)}
    flow = case.api.publish(steps | {"it": call(case.slow_url(3), "GET")}, flows.UNLIMITED)
    server, files = psutil.Process(case.server.popen.pid), []
    with _unfinished(case):
        send_many(flow, 120 * case.size)
        for _ in range(WATCHED):
            time.sleep(1)
            files.append(server.num_fds())
            ok(httpx.get(f"{case.site.url}/livez", timeout=30))
    return f"{max(files):,} open files; {_failures(case.site)}"


def hanging_api(case):
    """600 runs on a hanging API, in each of two tenants"""
    with case.site.tenant("Second") as second, case.site.tenant("Third") as third:
        steps = {"it": call(case.slow_url(HANGS), "GET")}
        hanging = [api.publish(steps, flows.UNLIMITED) for api in (case.api, second)]
        own, thirds = (api.publish(flows.chain(1, flows.add_one)) for api in (case.api, third))
        with _unfinished(case):
            for flow in hanging:
                send_many(flow, 600 * case.size)
            time.sleep(1)
            times = [_timed(lambda flow=flow: _succeeds(flow)) for flow in (own, thirds)]
    return f"its other flow: {times[0]}; a third tenant's: {times[1]}; {_failures(case.site)}"


def slow_relay(case):
    """3,000 mails through a slow relay"""
    config = {"to": ["someone@example.com"], "subject": "Hello", "text": "Hello"}
    mail = {"mail": {"type": "send_email", "config": config}}
    with started("slow_relay") as (url, _), case.site.tenant("Third") as third:
        case.restart(smtp_url=url.replace("http", "smtp"))
        steps = {"each": loop(list(range(100)), "mail", concurrency=100)} | mail
        many, one = case.api.publish(steps, flows.UNLIMITED), third.publish(mail)
        with _unfinished(case):
            send_many(many, 30 * case.size)
            time.sleep(WATCHED / 2)
            took = _timed(lambda: _succeeds(one))
    return f"another tenant's mail: {took}; {_failures(case.site)}"


def large_webhook(case):
    """A 318 KB webhook beside 60 heavy runs of its tenant"""
    heavy = case.api.publish({"it": evaluating(ROWS)}, flows.UNLIMITED)
    light = case.api.publish({"it": evaluating("1")}, flows.UNLIMITED)
    body = json.dumps([{"id": n, "name": "Item"} for n in range(10_950)]).encode()
    with _unfinished(case):
        send_many(heavy, 60 * case.size)
        took = _timed(lambda: ok(light.deliver(body), 202))
        time.sleep(WATCHED / 2)
    return f"acknowledged in {took}"


def slow_queries(case):
    """100 Fact Base queries of 3 s"""
    steps = Facts(case.api).step(sql="SELECT 1 AS one FROM pg_sleep(3)")
    flow = case.api.publish(steps, flows.UNLIMITED)
    with _unfinished(case):
        send_many(flow, 100 * case.size)
        # Past a query's time limit. At ten times the size, the rest would take six minutes.
        time.sleep(36)
        if case.size == 1:
            wait_for(case.site, "open_runs", 0)
    return _failures(case.site)


def many_requests(case):
    """2,000 requests that stay open"""
    flow = case.api.publish({"it": evaluating("1")}, flows.UNLIMITED)
    ok(flow.deliver())
    url = urlsplit(flow.hook["url"])
    head = f"POST {url.path}?wait=9 HTTP/1.1\r\nHost: {url.netloc}\r\nContent-Length: 2\r\n\r\n"
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with ExitStack() as callers, case.measured():
        for number in range(2000 * case.size):
            caller = socket.create_connection((url.hostname, url.port))
            caller.sendall(head.encode())
            # Those past the first 2,000 are refused, and hang up.
            (callers.enter_context if number < 2000 else socket.socket.close)(caller)
        time.sleep(WATCHED / 4)
        took = _timed(lambda: ok(flow.deliver(), 202))
        ok(httpx.get(f"{case.site.url}/healthz"))
    return f"its own webhook: {took}"


def main(bench):
    cases = [many_loops, hanging_api, slow_relay, large_webhook, slow_queries, many_requests]
    run_cases(bench, cases)
