"""Thread pools that tenants share fairly."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from headrace.base.sharing import SharedLimit

T = TypeVar("T")


class FairThreads(ThreadPoolExecutor):
    """An executor for an event loop, which must be the one that submits to it."""

    def __init__(self, size: int, name: str) -> None:
        super().__init__(size, name)
        self.limit = SharedLimit(size)

    def submit(self, work: Callable[..., T], /, *args: Any, **named: Any) -> Future[T]:
        running = self._run(partial(work, *args, **named))
        return asyncio.run_coroutine_threadsafe(running, asyncio.get_running_loop())

    async def _run(self, work: Callable[[], T]) -> T:
        """A thread cannot be stopped, so it counts until its work ends, even if nobody waits."""
        release = await self.limit.acquire()

        def ended(done: "asyncio.Future[T]") -> None:
            release()
            if not done.cancelled():
                done.exception()  # Or asyncio logs it, if the caller has gone.

        running = asyncio.wrap_future(super().submit(work))
        running.add_done_callback(ended)
        return await asyncio.shield(running)
