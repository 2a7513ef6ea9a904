"""Tells waiting callers and live pages that a run has moved on.

Between processes the news goes through Redis. It is only a hint: without it, a watcher looks
at the database once a second.
"""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress
from types import TracebackType

from redis.asyncio import Redis
from redis.exceptions import RedisError

from headrace.base import data
from headrace.base.names import new_id
from headrace.base.wakeup import Wakeup
from headrace.engine.runs.record import Run

_CHANNEL = "headrace:runs"
_GATHER = 0.02
_LAST_WAIT = 2


class Watch:
    """Open it before reading the run, so that no commit falls between."""

    def __init__(
        self, watches: dict[str, set["Watch"]], run_id: str, closing_time: Callable[[], float]
    ) -> None:
        self.closing_time = closing_time
        """When a caller must be answered with the run as it stands, because the server stops."""
        self._watches, self._run_id = watches, run_id
        self._pulse = Wakeup()
        self._latest: Run | None = None

    def __enter__(self) -> "Watch":
        self._watches.setdefault(self._run_id, set()).add(self)
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        others = self._watches[self._run_id]
        others.remove(self)
        if not others:
            del self._watches[self._run_id]

    def tell(self, run: Run | None = None) -> None:
        self._latest = run
        self._pulse.set()

    async def next(self, seconds: float) -> Run | None:
        """The run, if this process committed it. None means: read it from the database."""
        await self._pulse.wait(min(seconds, 1))
        latest, self._latest = self._latest, None
        return latest


class Notifier:
    def __init__(self, redis: Redis | None) -> None:
        self._redis, self._sender = redis, new_id()
        self._watches: dict[str, set[Watch]] = {}
        self._unsent: dict[str, set[str]] = {}
        self._has_unsent = asyncio.Event()
        self.is_stopping: Callable[[], bool] = lambda: False
        self._closes_at = math.inf
        self.listeners: dict[str, Callable[[str], None]] = {"changed": self._changed}
        """By topic: what to do with a run's id."""

    def watch(self, run_id: str) -> Watch:
        return Watch(self._watches, run_id, self._closing_time)

    def _closing_time(self) -> float:
        if self.is_stopping():
            self._closes_at = min(self._closes_at, time.monotonic() + _LAST_WAIT)
        return self._closes_at

    def committed(self, run: Run, known_elsewhere: bool) -> None:
        for watch in self._watches.get(run.id, ()):
            watch.tell(run)
        if known_elsewhere:
            self._send("changed", run.id)

    def announce(self, topic: str, run_id: str) -> None:
        """To every process, this one included."""
        self._hear(topic, [run_id])
        self._send(topic, run_id)

    def _changed(self, run_id: str) -> None:
        for watch in self._watches.get(run_id, ()):
            watch.tell()

    def _hear(self, topic: str, run_ids: list[str]) -> None:
        if listener := self.listeners.get(topic):
            for run_id in run_ids:
                listener(run_id)

    def _send(self, topic: str, run_id: str) -> None:
        if self._redis:
            self._unsent.setdefault(topic, set()).add(run_id)
            self._has_unsent.set()

    async def keep_sending(self) -> None:
        while self._redis:
            await self._has_unsent.wait()
            self._has_unsent.clear()
            message, self._unsent = data.encode([self._sender, self._unsent]), {}
            with suppress(RedisError, OSError):
                await self._redis.publish(_CHANNEL, message)
            await asyncio.sleep(_GATHER)

    async def keep_listening(self) -> None:
        while self._redis:
            with suppress(RedisError, OSError):
                async with self._redis.pubsub(ignore_subscribe_messages=True) as channel:
                    await channel.subscribe(_CHANNEL)
                    async for message in channel.listen():
                        sender, topics = data.decode(message["data"])
                        for topic in topics if sender != self._sender else ():
                            self._hear(topic, topics[topic])
            await asyncio.sleep(1)
