"""One tenant asks for far more memory than the server has: in replies, in bodies and in reads."""

import json
import socket
from contextlib import ExitStack
from urllib.parse import urlsplit

from tests.benchmarks.harness import flows
from tests.benchmarks.harness.cases import run_cases
from tests.benchmarks.harness.load import send_many
from tests.benchmarks.harness.parking import wait_for
from tests.support.api import at_once
from tests.support.calls import call
from tests.support.receiver import Receiver

MB = 10**6


def rows(size):
    """JSON of small objects, which takes about ten times its size once it is decoded."""
    items = [{"id": 100_000 + n, "name": f"item {n:06}"} for n in range(size // 35)]
    return json.dumps({"rows": items}, separators=(",", ":")).encode()


def _loop(case, url, passes, concurrency):
    config = {"over": f"{{{{ range({passes}) }}}}", "limit": passes, "concurrency": concurrency}
    each = {"type": "loop", "config": config, "next": {"each": "get"}}
    return case.api.publish({"all": each, "get": call(url, "GET")})


def _ends(case):
    wait_for(case.site, "open_runs", 0)
    ends = case.site.sql("SELECT status, count(*) FROM runs GROUP BY 1")
    failed = sum(count for status, count in ends if status != "success")
    return f"{failed} runs failed"


def large_replies(case):
    """A Loop at concurrency 100 of 100 GETs of 9 MB"""
    with ExitStack() as stack:
        stack.callback((service := Receiver()).close)
        service.script((200, rows(9 * MB), {"content-type": "application/json"}))
        flow = _loop(case, service.url, 100 * case.size, 100)
        with case.measured():
            flow.start()
            return _ends(case)


def large_webhooks(case):
    """50 webhooks of 9 MB, one at a time, to a flow on a slow API"""
    flow = case.api.publish({"slow": call(case.slow_url(20), "GET")}, flows.UNLIMITED)
    with case.measured():
        send_many(flow, 50 * case.size, rows(9 * MB), clients=1)
    states = case.site.sql("SELECT state, count(*) FROM open_runs GROUP BY 1")
    case.server.kill()
    return ", ".join(f"{count} {state}" for state, count in states)


def trail_reads(case):
    """Twelve reads of 1,000 steps of 100 KB, beside twelve readers that stall"""
    with ExitStack() as stack:
        stack.callback((service := Receiver()).close)
        service.script((200, rows(100_000), {"content-type": "application/json"}))
        run_id, api = _loop(case, service.url, 1000, 10).start(), case.api
        wait_for(case.site, "open_runs", 0)
        path, url = f"/runs/{run_id}/steps?limit=1000", urlsplit(case.site.url)
        head = f"GET /api/v1{path} HTTP/1.1\r\nauthorization: Bearer {api.token}\r\n\r\n"
        with case.measured():
            for _ in range(12):
                line = stack.enter_context(socket.create_connection((url.hostname, url.port)))
                line.sendall(head.encode())
            sizes = at_once(12 * case.size, lambda _: len(api.get(path).content))
    return f"{sum(sizes) // MB:,} MB read"


def main(bench):
    run_cases(bench, [large_replies, large_webhooks, trail_reads])
