"""This process's execution slots: which runs occupy them, and when to poll the queue."""

import asyncio
import math
import time
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from headrace.base.fair_share import FairShare
from headrace.base.waiting import Wakeup
from headrace.engine.runs.store import LEASE_SECONDS
from headrace.tenants.platform import Platform

_WAITING_PER_SLOT = 64


class ActiveRun(Protocol):
    """The controls of a run that is executing in this process. `Runner` implements them."""

    @property
    def crashes(self) -> int: ...
    def cancel(self) -> None: ...
    def signal(self, count: int | None = None) -> None: ...
    def drain(self) -> None: ...


class Slots:
    def __init__(self, platform: Platform, size: int) -> None:
        """With a `size` of 0 the process takes no run from the queue."""
        self._limits, self.size = platform.limits, size
        self.executing = FairShare(size)
        self.in_memory = FairShare(size * _WAITING_PER_SLOT)
        """The runs that are executing, and those that wait for a slow service without a slot."""
        self.tasks: set[asyncio.Task[None]] = set()
        self.runners: dict[str, ActiveRun] = {}
        self.leases: dict[str, int] = {}
        self.has_backlog = False
        self.queued_tenants: set[str] = set()
        """The tenants that may have more runs queued, even while a claim is in progress."""
        self.next_due = math.inf
        self.poll_now = Wakeup()
        self.polling_since = math.inf
        """When the current poll of the database began."""
        self.draining = False

    def is_stalled(self) -> bool:
        """Whether the current poll has had no answer from the database for a whole lease."""
        return time.monotonic() - self.polling_since > LEASE_SECONDS

    @property
    def free(self) -> int:
        return min(self.size, self.executing.free, self.in_memory.free)

    def has_room(self, tenant_id: str) -> bool:
        fits = self.executing.has_room(tenant_id) and self.in_memory.has_room(tenant_id)
        return fits and self.free > 0

    def has_quota(self, tenant_id: str) -> bool:
        """Whether the tenant has a quota on runs executing. The claim query enforces it."""
        return self._limits.of(tenant_id).executing is not None

    def may_skip_queue(self, tenant_id: str) -> bool:
        """Whether a new run can start here at once without overtaking a queued one."""
        if self.has_backlog or tenant_id in self.queued_tenants:
            return False
        return self.has_room(tenant_id) and not self.has_quota(tenant_id)

    def full_tenants(self) -> list[str]:
        return [tenant for tenant in self.in_memory.held if not self.has_room(tenant)]

    def occupy(self, tenant_id: str, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run `work` in a task that holds a slot until it finishes."""

        def free(task: asyncio.Task[None]) -> None:
            self.tasks.discard(task)
            self.in_memory.release(tenant_id)
            self._vacate(tenant_id)

        task = asyncio.create_task(work)
        task.add_done_callback(free)
        self.tasks.add(task)
        self.executing.take(tenant_id)
        self.in_memory.take(tenant_id)
        return task

    @contextmanager
    def vacated(self, tenant_id: str) -> Iterator[None]:
        """Free a run's slot while it waits. It goes on without waiting to get one back."""
        self._vacate(tenant_id)
        try:
            yield
        finally:
            self.executing.take(tenant_id)

    def _vacate(self, tenant_id: str) -> None:
        self.executing.release(tenant_id)
        if self.has_backlog:
            self.poll_now.set()

    def wake(self) -> None:
        """Tell the worker that there are runs to claim."""
        self.has_backlog = True
        self.poll_now.set()

    def wake_at(self, due: float) -> None:
        """Tell the worker that a run is due at this time, so it need not wait for a tick."""
        if due < self.next_due:
            self.next_due = due
            self.poll_now.set()

    def cancel(self, run_id: str) -> None:
        if runner := self.runners.get(run_id):
            runner.cancel()

    def signal(self, run_id: str, count: int | None = None) -> None:
        if runner := self.runners.get(run_id):
            runner.signal(count)
