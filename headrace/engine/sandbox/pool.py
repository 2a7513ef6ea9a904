"""The sandbox processes of one server process, and the limits for a flow and a tenant."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING

from headrace.base.sharing import SharedByTarget

if TYPE_CHECKING:
    from pydantic_monty import AsyncMonty, AsyncMontySession

MAX_MEMORY_MB = 256
DEFAULT_BUDGET_MB = 4 * MAX_MEMORY_MB * min(8, max(2, os.cpu_count() or 1))
_NICENESS = 10


class Sandboxes:
    def __init__(self, budget_mb: int = DEFAULT_BUDGET_MB) -> None:
        """The budget sets the number of processes. One flow may use a quarter of them."""
        count = budget_mb // MAX_MEMORY_MB
        self.processes = SharedByTarget(count, per_target=max(1, count // 4))
        self._stack, self._opening = AsyncExitStack(), asyncio.Lock()
        self._pool: AsyncMonty | None = None

    @asynccontextmanager
    async def session(self, flow_id: str, seconds: float) -> AsyncIterator["AsyncMontySession"]:
        """Open a fresh interpreter, once the flow and its tenant are below their limits."""
        pool = await self._get_pool()
        checkout = pool.checkout(
            limits={
                "max_memory": MAX_MEMORY_MB << 20,
                "max_feed_duration_secs": seconds,
                "max_total_sleep_secs": seconds,
            }
        )
        async with self.processes.hold(flow_id), checkout as session:
            assert session.worker_pid
            # The server and its database come first when the cores are busy.
            niceness = os.getpriority(os.PRIO_PROCESS, 0) + _NICENESS
            os.setpriority(os.PRIO_PROCESS, session.worker_pid, niceness)
            yield session

    async def _get_pool(self) -> "AsyncMonty":
        async with self._opening:
            if self._pool is None:
                from pydantic_monty import AsyncMonty

                pool = AsyncMonty(min_processes=0, max_processes=self.processes.share.capacity)
                self._pool = await self._stack.enter_async_context(pool)
            return self._pool

    async def aclose(self) -> None:
        await self._stack.aclose()
