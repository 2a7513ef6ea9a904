"""Waiting in asyncio: a wake-up signal, a timeout that cannot be missed, and pauses."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from time import monotonic
from typing import Any


class Wakeup:
    """For one waiter. A `set` while nobody waits makes the next `wait` return at once."""

    __slots__ = ("_pending", "_waiter")

    def __init__(self) -> None:
        self._pending = False
        self._waiter: asyncio.Future[None] | None = None

    def set(self) -> None:
        self._pending = True
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    async def wait(self, seconds: float) -> None:
        if not self._pending:
            loop = asyncio.get_running_loop()
            self._waiter = loop.create_future()
            timer = loop.call_later(seconds, self.set)
            try:
                await self._waiter
            finally:
                timer.cancel()
        self._pending = False


class TimeLimit:
    """A timeout that stands still while its task waits for something that tenants share."""

    __slots__ = (
        "_grace", "_left", "_outer", "_pauses", "_repeat", "_seconds", "_since", "ended",
        "paused_for", "timer",
    )  # fmt: skip

    def __init__(self, seconds: float | None, grace: float) -> None:
        self._seconds, self._grace, self.ended, self.paused_for = seconds, grace, False, 0.0
        self._repeat: asyncio.TimerHandle | None = None
        self._pauses, self._since = 0, 0.0
        self._left: float | None = None

    async def __aenter__(self) -> asyncio.Timeout:
        self.timer = await asyncio.timeout(self._seconds).__aenter__()
        if self._seconds is not None and (task := asyncio.current_task()):
            delay = self._seconds + self._grace
            self._repeat = task.get_loop().call_later(delay, self._cancel_again, task)
        self._outer = TIME_LIMITS.get()
        TIME_LIMITS.set((*self._outer, self))
        return self.timer

    async def __aexit__(self, *raised: Any) -> None:
        timer, repeat, self.ended = self.timer, self._repeat, True
        # Copies of the context outlive the task, and must not keep its result.
        del self.timer, self._repeat
        TIME_LIMITS.set(self._outer)
        if repeat:
            repeat.cancel()
        await timer.__aexit__(*raised)

    def _cancel_again(self, task: asyncio.Task[Any]) -> None:
        if self.timer.expired():
            task.uncancel()  # The two count as one, so that it still ends as a TimeoutError.
            task.cancel()
        self._repeat = task.get_loop().call_later(self._grace, self._cancel_again, task)

    def pause(self, now: float) -> None:
        self._pauses += 1
        if self._pauses == 1 and not (self.ended or self.timer.expired()):
            ends = self.timer.when()
            self._since, self._left = now, None if ends is None else ends - now
            self.timer.reschedule(None)

    def resume(self, now: float) -> None:
        self._pauses -= 1
        if self._pauses == 0 and not (self.ended or self.timer.expired()):
            self.paused_for += now - self._since
            if self._left is not None:
                self.timer.reschedule(now + self._left)


TIME_LIMITS: ContextVar[tuple[TimeLimit, ...]] = ContextVar("time_limits", default=())
"""The `firm_timeout` blocks that the current task is in, outermost first."""


@contextmanager
def time_limits_paused() -> Iterator[None]:
    limits, clock = TIME_LIMITS.get(), asyncio.get_running_loop().time
    for limit in limits:
        limit.pause(clock())
    try:
        yield
    finally:
        for limit in limits:
            limit.resume(clock())


def firm_timeout(seconds: float | None, grace: float = 5) -> TimeLimit:
    """`asyncio.timeout`, which cancels again each `grace` seconds until the work has stopped.

    In Python 3.11, `asyncio.wait_for`, which libraries use, drops a cancellation that comes just
    as what it waits for is done. The work would then go on with no limit.

    Time spent in `time_limits_paused` does not count.
    """
    return TimeLimit(seconds, grace)


@asynccontextmanager
async def then_pause(times: float) -> AsyncIterator[None]:
    """After the block, sleep `times` as long as it took. This limits background work's share."""
    began = monotonic()
    yield
    await asyncio.sleep((monotonic() - began) * times)
