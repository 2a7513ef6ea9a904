"""Closed-loop HTTP load: each client sends its next request when it has an answer."""

import asyncio
import json
import statistics
import time
from dataclasses import dataclass, field

import aiohttp
import uvloop

from tests.benchmarks.harness.usage import cpu_seconds, settle


@dataclass
class Post:
    url: str
    body: bytes
    expect: object
    """The JSON that every answer must equal."""
    headers: dict = field(default_factory=dict)


@dataclass
class Measured:
    clients: int
    runs: int
    runs_per_s: float
    median_ms: float
    cpu_ms: dict
    """For each run, by the root of a process tree."""

    @property
    def total_cpu_ms(self):
        return sum(self.cpu_ms.values())


def delivery(flow, payload, expect):
    """A signed call to a flow's webhook that waits for the answer."""
    body = json.dumps(payload).encode()
    signed = flow.signature(body)
    return Post(f"{flow.hook['url']}?wait=60", body, expect, signed)


async def _load(post, clients, seconds):
    latencies, deadline = [], time.perf_counter() + seconds

    async def client(session):
        while (sent := time.perf_counter()) < deadline:
            async with session.post(post.url, data=post.body) as response:
                answer = await response.read()
            latencies.append(time.perf_counter() - sent)
            if response.status != 200 or json.loads(answer) != post.expect:
                raise SystemExit(f"A wrong answer: {response.status} {answer[:300]!r}")

    headers = {"content-type": "application/json"} | post.headers
    connector = aiohttp.TCPConnector(limit=clients)
    async with aiohttp.ClientSession(connector=connector, headers=headers) as session:
        await asyncio.gather(*(client(session) for _ in range(clients)))
    return latencies


def measure(post, clients, seconds, pids):
    """Start runs for `seconds`, then wait for them all. One wrong answer ends the benchmark."""
    before, start = {pid: cpu_seconds(pid) for pid in pids}, time.perf_counter()
    latencies = uvloop.run(_load(post, clients, seconds))
    elapsed, runs = time.perf_counter() - start, len(latencies)
    settle(*pids)
    cpu_ms = {pid: (cpu_seconds(pid) - was) * 1000 / runs for pid, was in before.items()}
    return Measured(clients, runs, runs / elapsed, statistics.median(latencies) * 1000, cpu_ms)
