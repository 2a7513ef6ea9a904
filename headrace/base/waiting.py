"""Waiting in asyncio: a wake-up signal, a timeout that cannot be missed, and pauses."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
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


@asynccontextmanager
async def firm_timeout(seconds: float | None, grace: float = 5) -> AsyncIterator[asyncio.Timeout]:
    """`asyncio.timeout`, which cancels again each `grace` seconds until the work has stopped.

    In Python 3.11, `asyncio.wait_for`, which libraries use, drops a cancellation that comes just
    as what it waits for is done. The work would then go on with no limit.
    """
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    repeat: asyncio.TimerHandle | None

    def cancel_again() -> None:
        nonlocal repeat
        if task and timer.expired():
            task.uncancel()  # The two count as one, so that it still ends as a TimeoutError.
            task.cancel()
        repeat = loop.call_later(grace, cancel_again)

    async with asyncio.timeout(seconds) as timer:
        repeat = None if seconds is None else loop.call_later(seconds + grace, cancel_again)
        try:
            yield timer
        finally:
            if repeat:
                repeat.cancel()


@asynccontextmanager
async def then_pause(times: float) -> AsyncIterator[None]:
    """After the block, sleep `times` as long as it took. This limits background work's share."""
    began = monotonic()
    yield
    await asyncio.sleep((monotonic() - began) * times)
