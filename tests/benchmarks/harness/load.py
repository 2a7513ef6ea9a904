"""HTTP load, with every answer checked."""

import asyncio
import io
import json
import statistics
import time
from collections import Counter
from dataclasses import dataclass, field

import aiohttp
import uvloop

from tests.benchmarks.harness.usage import cpu_seconds, settle


@dataclass
class Post:
    url: str
    body: bytes
    expect: object
    """The JSON that every answer must equal. With None, each must be a 202."""
    headers: dict = field(default_factory=dict)
    within: str | None = None
    """The key of the answer that holds what is expected."""

    def is_right(self, status, answer):
        if self.expect is None or status != 200:
            return self.expect is None and status == 202
        found = json.loads(answer)
        return (found[self.within] if self.within else found) == self.expect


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


def _session(post, connections):
    headers = {"content-type": "application/json"} | post.headers
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=connections), headers=headers)


async def _timed(session, post):
    sent = time.perf_counter()
    async with session.post(post.url, data=post.body) as response:
        answer = await response.read()
    latency = time.perf_counter() - sent
    if not post.is_right(response.status, answer):
        raise SystemExit(f"A wrong answer: {response.status} {answer[:300]!r}")
    return latency


async def _load(post, clients, seconds):
    latencies, deadline = [], time.perf_counter() + seconds

    async def client(session):
        while time.perf_counter() < deadline:
            latencies.append(await _timed(session, post))

    async with _session(post, clients) as session:
        await asyncio.gather(*(client(session) for _ in range(clients)))
    return latencies


def paced(post, a_second, seconds):
    """Sends at a steady rate, answered or not, so that a stall counts against every request that
    it holds up. Gives the seconds that each took."""

    async def later(session, number):
        await asyncio.sleep(number / a_second)
        return await _timed(session, post)

    async def send():
        async with _session(post, 0) as session:
            turns = range(int(a_second * seconds))
            return await asyncio.gather(*(later(session, number) for number in turns))

    return uvloop.run(send())


def paced_until_told(post, a_second, pipe):
    """As `paced`, from a first message on `pipe` until one comes back. Then sends on it the
    seconds that each took, with None for each that failed."""

    async def timed(session):
        try:
            return await _timed(session, post)
        except (aiohttp.ClientError, TimeoutError, SystemExit):
            return None

    async def send():
        async with _session(post, 0) as session:
            sent = []
            pipe.send("started")
            while not pipe.poll():
                sent.append(asyncio.create_task(timed(session)))
                await asyncio.sleep(1 / a_second)
            return await asyncio.gather(*sent)

    pipe.send(uvloop.run(send()))


def send_many(flow, count, body=b"{}", clients=32):
    """Start this many runs by webhook. Gives how many answers had each status."""
    left, statuses = iter(range(count)), Counter()

    async def client(session):
        for _ in left:
            async with session.post(flow.hook["url"], data=io.BytesIO(body)) as response:
                await response.read()
                statuses[response.status] += 1

    async def send():
        async with _session(post, clients) as session:
            await asyncio.gather(*(client(session) for _ in range(clients)))

    post = Post("", body, None, flow.signature(body))
    uvloop.run(send())
    return statuses


def measure(post, clients, seconds, pids, finish=lambda: None):
    """Each client sends its next request when it has an answer. Starts runs for `seconds`, then
    waits for them all. One wrong answer ends the benchmark."""
    before, start = {pid: cpu_seconds(pid) for pid in pids}, time.perf_counter()
    latencies = uvloop.run(_load(post, clients, seconds))
    elapsed, runs = time.perf_counter() - start, len(latencies)
    finish()
    settle(*pids)
    cpu_ms = {pid: (cpu_seconds(pid) - was) * 1000 / runs for pid, was in before.items()}
    return Measured(clients, runs, runs / elapsed, statistics.median(latencies) * 1000, cpu_ms)
