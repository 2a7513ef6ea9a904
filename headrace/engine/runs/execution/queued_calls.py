"""A run's calls that have sent nothing yet, and wait for a socket or another shared connection.

A write is claimed before its step begins. If it then has to wait, the Runner withdraws the claim,
and commits it again when the wait is over. So a crash meanwhile leaves nothing in doubt.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Sized
from contextlib import asynccontextmanager

from headrace.base.offload import lane_lock
from headrace.base.waiting import time_limits_paused
from headrace.engine.declarations.outcomes import Key, Postponed, Wait
from headrace.engine.runs.context import StepContext

_LONG = 4


class QueuedCalls:
    def __init__(self, wake_runner: Callable[[], None], under_way: Sized) -> None:
        self._wake_runner, self.under_way = wake_runner, under_way
        """All of the run's calls that have started, whether or not they wait."""
        self.to_withdraw: set[Key] = set()
        self.to_claim: dict[Key, asyncio.Future[None]] = {}
        """The writes whose turn has come. Each goes on when its future is set."""
        self._waiting: dict[Key, asyncio.Task[object]] = {}
        self._closed = self._has_just_begun = self._unattended = False

    def is_long(self, besides: int) -> bool:
        """Whether several calls wait, here or `besides`. The Runner is woken when fewer do here."""
        return len(self._waiting) >= _LONG or besides >= _LONG

    async def take_turn(self, step: StepContext) -> None:
        """When a run begins several calls at once, the later ones share one turn of the event loop
        with the tenant's others. Thousands that began together would hold it up for seconds."""
        if not self._has_just_begun:
            self._has_just_begun = True
            asyncio.get_running_loop().call_soon(setattr, self, "_has_just_begun", False)
            return
        with time_limits_paused():
            async with self.waiting(step, claimed=False), lane_lock(step.scope.tenant.id, "calls"):
                await asyncio.sleep(0)

    @asynccontextmanager
    async def waiting(self, step: StepContext, claimed: bool) -> AsyncIterator[None]:
        """Wrap a call's wait. Raises Postponed if the call is not to go on here."""
        key, task = step.task.key, asyncio.current_task()
        assert task
        postponed = Postponed(Wait(step.now(), memory=step.memory))
        if self._closed:
            raise postponed
        self._waiting[key] = task
        try:
            if claimed:
                self.to_withdraw.add(key)
                self._wake_runner()
            yield
            if claimed and key not in self.to_withdraw:
                if self._unattended:
                    raise postponed
                self.to_claim[key] = turn = task.get_loop().create_future()
                self._wake_runner()
                await turn
        except asyncio.CancelledError:
            if key in self._waiting or task.uncancel():
                raise
            raise postponed from None
        finally:
            self.to_withdraw.discard(key)
            self.to_claim.pop(key, None)
            if self._waiting.pop(key, None) and len(self._waiting) == _LONG - 1:
                self._wake_runner()

    @asynccontextmanager
    async def unattended(self) -> AsyncIterator[None]:
        """Wrap the Runner's own wait for memory, during which it claims nothing. A write whose turn
        comes is postponed, or it would hold a socket that the holder of that memory may need."""
        self._unattended = True
        for key in self.to_claim:
            self.postpone(key)
        try:
            yield
        finally:
            self._unattended = False

    def postpone(self, key: Key) -> None:
        if task := self._waiting.pop(key, None):
            task.cancel()

    def close(self) -> None:
        """Postpone every call that waits, now or later."""
        self._closed = True
        for key in list(self._waiting):
            self.postpone(key)
