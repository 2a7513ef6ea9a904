"""What the runs of one process share."""

from headrace.engine.flows.versions import Versions
from headrace.engine.runs.commit_batcher import CommitBatcher
from headrace.engine.runs.completion import CompletionHooks
from headrace.engine.runs.notifier import Notifier
from headrace.engine.runs.queue import wakeups
from headrace.engine.runs.queue.admission import Admission
from headrace.engine.runs.queue.quota import QueueQuota, QuotaSlots
from headrace.tenants.platform import Platform


class Engine:
    def __init__(self, platform: Platform, redis: wakeups.Redis | None, slots: int) -> None:
        self.platform = platform
        self.versions = platform.service(Versions)
        self.notifier, self.worker_wakeups = Notifier(redis), wakeups.WorkerWakeups(redis)
        self.commit_batcher = CommitBatcher(platform.db)
        self.slots, self.lines = QuotaSlots(self, slots), QueueQuota(platform)
        self.admission = Admission(platform.db, self._call_workers)
        self.completion_hooks = CompletionHooks(self)
        self.notifier.listeners.update(cancel=self.slots.cancel, signal=self.slots.signal)

    def queued(self, tenant_id: str, flow_id: str, state: str) -> None:
        """A run has been committed to the queue in this state."""
        if state == "ready":
            self._call_workers(tenant_id)
        else:
            self.admission.nudge(flow_id)

    def _call_workers(self, tenant_id: str) -> None:
        self.slots.wake()
        if not self.slots.has_room(tenant_id):
            self.worker_wakeups.ring()
