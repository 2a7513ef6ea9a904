"""A time limit that holds even if the work misses its cancellation."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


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
