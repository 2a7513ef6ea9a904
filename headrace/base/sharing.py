"""Limits that tenants share by the rule of `FairShare`, charged to the current task's tenant."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, ExitStack, asynccontextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from typing import TypeAlias
from weakref import WeakValueDictionary

from headrace.base.fair_share import FairShare
from headrace.base.waiting import time_limits_paused

Release: TypeAlias = Callable[[], None]
AroundWait: TypeAlias = Callable[[], AbstractAsyncContextManager[None]]

TENANT_ID: ContextVar[str] = ContextVar("tenant_id", default="")
"""Whom the current task works for. The platform's own work counts as one more tenant."""
AROUND_WAIT: ContextVar[AroundWait] = ContextVar("around_wait", default=nullcontext)
"""Entered while the task waits for its turn at something outside Headrace."""


class SharedLimit:
    """So many of something at once. Time limits stand still while a task waits for one."""

    def __init__(self, capacity: int) -> None:
        self.share = FairShare(capacity)
        self._holders: set[object] = set()

    @property
    def used(self) -> int:
        return self.share.capacity - self.share.free

    @property
    def waiting(self) -> int:
        return self.share.waiting

    async def acquire(self) -> Release:
        """Return the function that gives it back. A task that holds one gets a second at once,
        so that holders cannot all wait for each other."""
        tenant_id, task = TENANT_ID.get(), asyncio.current_task()
        if task in self._holders:
            self.share.take(tenant_id)
            return partial(self.share.release, tenant_id)
        if self.share.has_room(tenant_id):
            self.share.take(tenant_id)
        else:
            with time_limits_paused():
                await self.share.acquire(tenant_id)
        self._holders.add(task)
        return partial(self._release, tenant_id, task)

    def _release(self, tenant_id: str, task: object) -> None:
        self._holders.remove(task)
        self.share.release(tenant_id)


class SharedByTarget(SharedLimit):
    """A limit on calls, of which a tenant may have `per_target` to one target, such as a host. So
    a target that hangs leaves the tenant some for its others."""

    def __init__(self, capacity: int, per_target: int) -> None:
        super().__init__(capacity)
        self._per_target, self._waiting = per_target, 0
        self._targets: WeakValueDictionary[object, asyncio.Semaphore] = WeakValueDictionary()

    @property
    def waiting(self) -> int:
        return self._waiting

    async def acquire(self, target: object = None) -> Release:
        tenant_id, task = TENANT_ID.get(), asyncio.current_task()
        if task in self._holders:
            return await super().acquire()
        key = (tenant_id, target)
        if (places := self._targets.get(key)) is None:
            places = self._targets[key] = asyncio.Semaphore(self._per_target)
        if self.share.has_room(tenant_id) and not places.locked():
            await places.acquire()
            self.share.take(tenant_id)
            self._holders.add(task)
            return partial(self._release_both, places, tenant_id, task)
        self._waiting += 1
        try:
            with time_limits_paused(), ExitStack() as unless_done:
                async with AROUND_WAIT.get()():
                    unless_done.callback(release := await self._wait_for_both(places))
                unless_done.pop_all()
                return release
        finally:
            self._waiting -= 1

    async def _wait_for_both(self, places: asyncio.Semaphore) -> Release:
        await places.acquire()
        try:
            await super().acquire()
        except BaseException:
            places.release()
            raise
        return partial(self._release_both, places, TENANT_ID.get(), asyncio.current_task())

    def _release_both(self, places: asyncio.Semaphore, tenant_id: str, task: object) -> None:
        self._release(tenant_id, task)
        places.release()

    @asynccontextmanager
    async def hold(self, target: object = None) -> AsyncIterator[None]:
        release = await self.acquire(target)
        try:
            yield
        finally:
            release()
