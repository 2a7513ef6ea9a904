"""Two web processes, three workers, PostgreSQL and Redis, and the harm that is done to them."""

import asyncio
import os
import shutil
import signal
from collections import Counter
from contextlib import suppress

import psutil
import redis

from headrace.engine.runs.store import LEASE_SECONDS
from tests.support.servers import free_port, is_healthy

KILLS = ("kill worker", "kill postgres", "kill web", "kill worker", "kill redis")
STOPS = ("stop worker", "stop web")
FILLS = ("fill disk", "jam disk")
"""A jam also kills PostgreSQL, which must then start on the full disk."""
_FULL_SECONDS = 5


async def eventually(condition, seconds=120):
    async with asyncio.timeout(seconds):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.1)


class Cluster:
    """The first web process also runs flows. `embedded` starts a dead server again."""

    def __init__(self, site, servers_folder, random):
        self._site, self._servers, self._random = site, servers_folder, random
        self.urls = [site.url, f"http://127.0.0.1:{free_port()}"]
        self._processes, self._thawing = {}, []
        self.done = Counter()

    async def start(self):
        seats = [("web", 0), ("web", 1), ("worker", 0), ("worker", 1), ("worker", 2)]
        await asyncio.gather(*map(self._start, seats))

    async def _start(self, seat):
        role, number = seat
        if role == "worker":
            process = self._site.start("worker")
        else:
            flags = ["--port", self.urls[number].rpartition(":")[2], *["--web-only"] * number]
            process = self._site.start("serve", *flags)

        def is_ready():
            assert process.popen.poll() is None, process.output
            return "ready" in process.output if role == "worker" else is_healthy(self.urls[number])

        await eventually(is_ready)
        self._processes[seat] = process

    async def suffer(self, fault):
        """Returns when what was harmed is back, except that a frozen worker stays so a while."""
        verb, victim = fault.split()
        if fault == "flush redis":
            with redis.Redis.from_url(self._site.settings.redis_url) as client:
                client.flushall()
        elif victim == "disk":
            await self._fill_disk(kill=verb == "jam")
        elif victim in ("postgres", "redis"):
            await self._kill_server(victim)
        else:
            if verb == "freeze":
                await asyncio.gather(*self._thawing)
            seat = self._random.choice(sorted(s for s in self._processes if s[0] == victim))
            process = self._processes.pop(seat)
            if verb == "freeze":
                self._thawing.append(asyncio.create_task(self._freeze(seat, process)))
            else:
                process.popen.send_signal(signal.SIGKILL if verb == "kill" else signal.SIGTERM)
                await eventually(lambda: process.popen.poll() is not None)
                await self._start(seat)
        self.done[fault] += 1

    async def _freeze(self, seat, process):
        process.popen.send_signal(signal.SIGSTOP)
        try:
            await asyncio.sleep(LEASE_SECONDS + 3)
        finally:
            process.popen.send_signal(signal.SIGCONT)
        self._processes[seat] = process

    async def _fill_disk(self, kill):
        filler = self._servers / "filler"
        try:
            with filler.open("wb") as file:
                for tenth in range(_FULL_SECONDS * 10):
                    with suppress(OSError):
                        end, free = filler.stat().st_size, shutil.disk_usage(filler).free
                        os.posix_fallocate(file.fileno(), end, free)
                    if kill and tenth == 5:
                        self._strike("postgres")
                    await asyncio.sleep(0.1)
        finally:
            filler.unlink()
        await eventually(lambda: self._answers("postgres"))

    def _pid_of(self, name):
        return int((self._servers / f"{name}.lock").read_text())

    def _strike(self, name):
        with suppress(psutil.NoSuchProcess):
            server = psutil.Process(self._pid_of(name))
            for process in [server, *server.children()]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()

    async def _kill_server(self, name):
        before = self._pid_of(name)
        self._strike(name)
        await eventually(lambda: self._pid_of(name) != before and self._answers(name))

    def _answers(self, name):
        if name == "postgres":
            return is_healthy(self._site.url)
        url = self._site.settings.redis_url
        with suppress(redis.ConnectionError), redis.Redis.from_url(url) as client:
            return client.ping()
        return False

    async def recover(self):
        """Fails if a process has died of itself."""
        await asyncio.gather(*self._thawing)
        for process in self._processes.values():
            assert process.popen.poll() is None, process.output
