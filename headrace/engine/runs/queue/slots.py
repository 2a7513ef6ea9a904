"""This process's execution slots: which runs occupy them, and when to poll the queue."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Coroutine
from typing import Any, Protocol

from headrace.base.waiting import Wakeup
from headrace.engine.runs.store import LEASE_SECONDS
from headrace.tenants.platform import Platform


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
        self._tenant_share = size - size // 4
        """The most slots that one tenant may occupy, so that some stay free for others."""
        self._by_tenant: Counter[str] = Counter()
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

    def has_room(self, tenant_id: str) -> bool:
        return len(self.tasks) < self.size and self._by_tenant[tenant_id] < self._tenant_share

    def has_quota(self, tenant_id: str) -> bool:
        """Whether the tenant has a quota on runs executing. The claim query enforces it."""
        return self._limits.of(tenant_id).executing is not None

    def may_skip_queue(self, tenant_id: str) -> bool:
        """Whether a new run can start here at once without overtaking a queued one."""
        if self.has_backlog or tenant_id in self.queued_tenants:
            return False
        return self.has_room(tenant_id) and not self.has_quota(tenant_id)

    def full_tenants(self) -> list[str]:
        return [tenant for tenant, used in self._by_tenant.items() if used >= self._tenant_share]

    def occupy(self, tenant_id: str, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run `work` in a task that holds a slot until it finishes."""

        def free(task: asyncio.Task[None]) -> None:
            self.tasks.discard(task)
            self._by_tenant[tenant_id] -= 1
            if not self._by_tenant[tenant_id]:
                del self._by_tenant[tenant_id]
            if self.has_backlog:
                self.poll_now.set()

        task = asyncio.create_task(work)
        task.add_done_callback(free)
        self.tasks.add(task)
        self._by_tenant[tenant_id] += 1
        return task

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
