"""The one rule by which tenants share anything of a process: slots, memory, sockets, threads.

A tenant may take more only while it would hold at most three times what is then left free. One
tenant alone can thus use three quarters, and however many are busy, some is left for the next.
Network switches share their buffers this way, and call it a dynamic threshold.
"""

import asyncio
from bisect import insort
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from operator import itemgetter

_HELD_PER_FREE = 3


class FairShare:
    """A weighted semaphore. Each tenant's waiters are served in order, and among tenants the one
    that holds least goes first. A tenant that holds nothing may take whatever is free, and more
    than the whole capacity once nobody holds any, so that no amount waits for ever."""

    def __init__(self, capacity: int) -> None:
        self.capacity = self.free = capacity
        self.held: dict[str, int] = {}
        self._waiters: dict[str, deque[tuple[tuple[int, ...], int, asyncio.Future[None]]]] = {}
        self._starved = False
        """Whether a tenant that holds nothing is waiting. No other may then take more."""

    @property
    def waiting(self) -> int:
        return sum(map(len, self._waiters.values()))

    def has_room(self, tenant_id: str, amount: int = 1) -> bool:
        """Whether this amount could be taken now, without overtaking anyone who is due first."""
        return tenant_id not in self._waiters and self._fits(tenant_id, amount)

    def take(self, tenant_id: str | None, amount: int = 1) -> None:
        """Count an amount at once, even past the limit: it is in use already, or has room. With
        no tenant it is not free, and yet nobody counts as holding it."""
        self.free -= amount
        if amount and tenant_id is not None:
            self.held[tenant_id] = self.held.get(tenant_id, 0) + amount

    def release(self, tenant_id: str | None, amount: int = 1) -> None:
        if amount:
            self.free += amount
            if tenant_id is not None and (left := self.held.pop(tenant_id) - amount):
                self.held[tenant_id] = left
            if self._waiters:
                self._serve()

    async def acquire(self, tenant_id: str, amount: int = 1, rank: tuple[int, ...] = ()) -> None:
        """A lower `rank` goes first, within a tenant and among tenants that hold as much."""
        if self.has_room(tenant_id, amount):
            return self.take(tenant_id, amount)
        granted = asyncio.get_running_loop().create_future()
        queue = self._waiters.setdefault(tenant_id, deque())
        insort(queue, (rank, amount, granted), key=itemgetter(0))
        self._serve()
        try:
            await granted
        except asyncio.CancelledError:
            if granted.cancelled():
                self._serve()
            else:
                self.release(tenant_id, amount)
            raise

    @asynccontextmanager
    async def hold(self, tenant_id: str, amount: int = 1) -> AsyncIterator[None]:
        await self.acquire(tenant_id, amount)
        try:
            yield
        finally:
            self.release(tenant_id, amount)

    def _fits(self, tenant_id: str, amount: int) -> bool:
        if held := self.held.get(tenant_id):
            return not self._starved and held + amount <= _HELD_PER_FREE * (self.free - amount)
        return amount <= self.free or not self.held

    def _serve(self) -> None:
        while self._serve_one():
            pass

    def _turn_of(self, tenant_id: str) -> tuple[int, tuple[int, ...]]:
        return self.held.get(tenant_id, 0), self._waiters[tenant_id][0][0]

    def _serve_one(self) -> bool:
        self._starved = False
        for tenant_id in sorted(self._waiters, key=self._turn_of):
            _, amount, granted = self._waiters[tenant_id][0]
            if granted.cancelled() or self._fits(tenant_id, amount):
                # Put back last, so that tenants who hold as much as each other take turns.
                queue = self._waiters.pop(tenant_id)
                queue.popleft()
                if queue:
                    self._waiters[tenant_id] = queue
                if not granted.cancelled():
                    self.take(tenant_id, amount)
                    granted.set_result(None)
                return True
            self._starved |= tenant_id not in self.held
        return False
