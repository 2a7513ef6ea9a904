"""Waiting in asyncio: a wake-up signal, a timeout that cannot be missed, and pauses."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from time import monotonic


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

    __slots__ = ("_left", "_pauses", "_since", "ended", "paused_for", "timer")

    def __init__(self, timer: asyncio.Timeout) -> None:
        self.timer, self.ended, self.paused_for = timer, False, 0.0
        self._pauses, self._since = 0, 0.0
        self._left: float | None = None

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


@asynccontextmanager
async def firm_timeout(seconds: float | None, grace: float = 5) -> AsyncIterator[asyncio.Timeout]:
    """`asyncio.timeout`, which cancels again each `grace` seconds until the work has stopped.

    In Python 3.11, `asyncio.wait_for`, which libraries use, drops a cancellation that comes just
    as what it waits for is done. The work would then go on with no limit.

    Time spent in `time_limits_paused` does not count.
    """
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    repeat: asyncio.TimerHandle | None

    def cancel_again() -> None:
        nonlocal repeat
        if task and timer.expired():
            task.uncancel()  # The two count as one, so that it still ends as a TimeoutError.
            task.cancel()
        repeat = loop.call_later(grace, cancel_again)  # noqa: F821

    async with asyncio.timeout(seconds) as timer:
        repeat = None if seconds is None else loop.call_later(seconds + grace, cancel_again)
        outer, limit = TIME_LIMITS.get(), TimeLimit(timer)
        TIME_LIMITS.set((*outer, limit))
        try:
            yield timer
        finally:
            limit.ended = True
            del limit.timer  # Copies of the context outlive the task, and must not keep its result.
            TIME_LIMITS.set(outer)
            if repeat:
                repeat.cancel()
            del cancel_again  # It refers to itself, and the cycle would keep the task's result.


@asynccontextmanager
async def then_pause(times: float) -> AsyncIterator[None]:
    """After the block, sleep `times` as long as it took. This limits background work's share."""
    began = monotonic()
    yield
    await asyncio.sleep((monotonic() - began) * times)
