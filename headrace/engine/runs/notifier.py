"""Notifies waiting callers and live pages that a run has changed.

Between processes the notifications go through Redis. They are only hints: without them, a watcher
polls the database once a second.
"""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress

from redis.asyncio import Redis
from redis.exceptions import RedisError

from headrace.base import data
from headrace.base.names import new_id
from headrace.base.waiting import Wakeup
from headrace.engine.runs.record import Run

_CHANNEL = "headrace:runs"
_BATCH_DELAY = 0.02
_SHUTDOWN_WAIT = 2


class Watch:
    """A subscription to a run's changes. Enter it before reading the run, to miss no commit."""

    def __init__(
        self, watches: dict[str, set["Watch"]], run_id: str, shutdown_deadline: Callable[[], float]
    ) -> None:
        self.shutdown_deadline = shutdown_deadline
        """Returns the time by which a caller must be answered because the server is stopping."""
        self._watches, self._run_id = watches, run_id
        self._wakeup = Wakeup()
        self._latest: Run | None = None
        self._notified = False

    def __enter__(self) -> "Watch":
        self._watches.setdefault(self._run_id, set()).add(self)
        return self

    def __exit__(self, *exception: object) -> None:
        watches = self._watches[self._run_id]
        watches.remove(self)
        if not watches:
            del self._watches[self._run_id]

    def notify(self, run: Run | None = None) -> None:
        self._latest, self._notified = run, True
        self._wakeup.set()

    async def next(self, seconds: float) -> Run | None:
        """Wait for a change. Return the run if this process committed it, or None if the caller
        must read it from the database."""
        await self._wakeup.wait(min(seconds, 1))
        latest, self._latest = self._latest, None
        return latest

    async def notified(self, seconds: float) -> bool:
        """Wait for a notification, and return whether one came. The caller must make up for those
        that are lost."""
        await self._wakeup.wait(seconds)
        notified, self._notified = self._notified, False
        return notified


class Notifier:
    def __init__(self, redis: Redis | None) -> None:
        self._redis, self._sender = redis, new_id()
        self._watches: dict[str, set[Watch]] = {}
        self._unsent: dict[str, set[str]] = {}
        self._has_unsent = asyncio.Event()
        self.is_stopping: Callable[[], bool] = lambda: False
        self._shutdown_at = math.inf
        self.listeners: dict[str, Callable[[str], None]] = {"changed": self._changed}
        """For each topic, the function that is called with the run's id."""

    def watch(self, run_id: str) -> Watch:
        return Watch(self._watches, run_id, self._shutdown_deadline)

    def _shutdown_deadline(self) -> float:
        if self.is_stopping():
            self._shutdown_at = min(self._shutdown_at, time.monotonic() + _SHUTDOWN_WAIT)
        return self._shutdown_at

    def committed(self, run: Run, known_elsewhere: bool) -> None:
        for watch in self._watches.get(run.id, ()):
            watch.notify(run)
        if known_elsewhere:
            self._send("changed", run.id)

    def announce(self, topic: str, run_id: str) -> None:
        """Notify every process, including this one."""
        self._deliver(topic, [run_id])
        self._send(topic, run_id)

    def _changed(self, run_id: str) -> None:
        for watch in self._watches.get(run_id, ()):
            watch.notify()

    def _deliver(self, topic: str, run_ids: list[str]) -> None:
        if listener := self.listeners.get(topic):
            for run_id in run_ids:
                listener(run_id)

    def _send(self, topic: str, run_id: str) -> None:
        if self._redis:
            self._unsent.setdefault(topic, set()).add(run_id)
            self._has_unsent.set()

    async def send_notifications(self) -> None:
        while self._redis:
            await self._has_unsent.wait()
            self._has_unsent.clear()
            message, self._unsent = data.encode([self._sender, self._unsent]), {}
            with suppress(RedisError, OSError):
                await self._redis.publish(_CHANNEL, message)
            await asyncio.sleep(_BATCH_DELAY)

    async def receive_notifications(self) -> None:
        while self._redis:
            with suppress(RedisError, OSError):
                async with self._redis.pubsub(ignore_subscribe_messages=True) as channel:
                    await channel.subscribe(_CHANNEL)
                    async for message in channel.listen():
                        sender, topics = data.decode(message["data"])
                        for topic in topics if sender != self._sender else ():
                            self._deliver(topic, topics[topic])
            await asyncio.sleep(1)
