"""The runs that this process is driving, and its loop that claims more."""

import asyncio
import logging
import math
import time
from collections import Counter
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any

from headrace.base.logged import RUN_ID
from headrace.base.pulse import Pulse
from headrace.engine.runs import queue
from headrace.engine.runs.ledger import NotOurs
from headrace.engine.runs.resume import MAX_CRASHES, Resumer
from headrace.engine.runs.runner import Runner
from headrace.tenants.database import UNAVAILABLE, Row

if TYPE_CHECKING:
    from headrace.engine.runtime import Engine

log = logging.getLogger(__name__)

TICK = 1.0
_BATCH = 32
_FIRST_TENANT = "00000000-0000-0000-0000-000000000000"


class Slots:
    def __init__(self, engine: "Engine", size: int) -> None:
        """With a `size` of 0 the process takes no run from the queue."""
        self._engine, self._platform, self._size = engine, engine.platform, size
        self._resumer = Resumer(engine)
        self._tenant_share = size - size // 4
        """One tenant never has every slot."""
        self._tasks: set[asyncio.Task[None]] = set()
        self._runners: dict[str, Runner] = {}
        self._leases: dict[str, int] = {}
        self._by_tenant: Counter[str] = Counter()
        self._backlog = False
        self._queueing: set[str] = set()
        """The tenants that may have more runs queued, even while a claim is under way."""
        self._last_served = _FIRST_TENANT
        self._next_due = math.inf
        self._look = Pulse()

    def has_room(self, tenant_id: str) -> bool:
        return len(self._tasks) < self._size and self._by_tenant[tenant_id] < self._tenant_share

    def may_start_in_place(self, tenant_id: str) -> bool:
        return not self._backlog and tenant_id not in self._queueing and self.has_room(tenant_id)

    def wake(self) -> None:
        """There is work in the queue."""
        self._backlog = True
        self._look.set()

    def cancel(self, run_id: str) -> None:
        if runner := self._runners.get(run_id):
            runner.cancel()

    def signal(self, run_id: str, count: int | None = None) -> None:
        if runner := self._runners.get(run_id):
            runner.signal(count)

    def start(self, runner: Runner) -> asyncio.Task[None]:
        """Drive a new run. The task raises what keeps its first commit from being made."""
        ledger = runner.ledger
        return self._occupy(ledger.version.scope.tenant.id, self._drive(runner))

    def take(self, row: Row) -> asyncio.Task[None]:
        """Drive a run that has been claimed."""
        self._leases[row["id"]] = row["lease"]
        return self._occupy(row["tenant_id"], self._resume(row))

    def _occupy(self, tenant_id: str, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        def free(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            self._by_tenant[tenant_id] -= 1
            if not self._by_tenant[tenant_id]:
                del self._by_tenant[tenant_id]
            if self._backlog:
                self._look.set()

        task = asyncio.create_task(work)
        task.add_done_callback(free)
        self._tasks.add(task)
        self._by_tenant[tenant_id] += 1
        return task

    async def _resume(self, row: Row) -> None:
        runner = None
        RUN_ID.set(row["id"])
        try:
            if row["crashes"] > MAX_CRASHES:
                await self._resumer.write_off(row)
            else:
                runner = await self._resumer.resume(row)
        except Exception:
            log.exception("Run %s could not be taken up; its lease will run out", row["id"])
        if runner:
            await self._drive(runner)
        else:
            del self._leases[row["id"]]

    async def _drive(self, runner: Runner) -> None:
        ledger, run_id = runner.ledger, runner.ledger.run.id
        self._runners[run_id], self._leases[run_id] = runner, ledger.lease
        RUN_ID.set(run_id)
        try:
            await runner.drive()
            log.info("A run of %s is %s", ledger.run.flow, ledger.run.status)
        except Exception as fault:
            if ledger.birth:
                raise
            if not isinstance(fault, NotOurs):
                log.exception("Run %s was interrupted; it resumes when its lease runs out", run_id)
        else:
            if runner.due is not None and ledger.run.open:
                self._resumer.keep_warm(runner)
                self.expect(runner.due)
        finally:
            if self._runners.get(run_id) is runner:
                del self._runners[run_id]
            if self._leases.get(run_id) == ledger.lease:
                del self._leases[run_id]

    def expect(self, due: float) -> None:
        """A run will be due then: do not leave it to the next tick."""
        if due < self._next_due:
            self._next_due = due
            self._look.set()

    async def keep_working(self) -> None:
        """Each second, and when woken: renew leases, wake what is due, claim what is ready."""
        clock, next_tick = self._platform.clock, 0.0
        while True:
            try:
                if time.monotonic() >= next_tick:
                    next_tick = time.monotonic() + TICK
                    await self._renew()
                    await self._wake_due()
                elif clock.now() >= self._next_due:
                    await self._wake_due()
                if self._backlog:
                    await self._claim()
            except UNAVAILABLE as fault:
                log.warning("The database is not answering: %s", fault)
                await asyncio.sleep(TICK)
            pause = min(next_tick - time.monotonic(), self._next_due - clock.now())
            await self._look.wait(max(pause, 0.002))

    async def _renew(self) -> None:
        if self._leases:
            for run_id, cancelled, signals in await queue.renew(
                self._platform.db.pool, self._leases
            ):
                self.signal(run_id, signals)
                if cancelled:
                    self.cancel(run_id)

    async def _wake_due(self) -> None:
        self._next_due, asked_at = math.inf, time.time()
        found = await queue.wake_due(self._platform.db.pool)
        self._platform.clock.observe(found["now"], asked_at)
        for flow_id in found["holding"]:
            self._engine.admission.nudge(flow_id)
        if self._size:
            more = found["now"] if found["woken"] else found["next_due"] or math.inf
            self._next_due = min(self._next_due, more)
            self._backlog |= found["ready"] or found["woken"] > 0

    async def _claim(self) -> None:
        room = min(_BATCH, self._size - len(self._tasks), max(1, self._size // 4))
        if room <= 0:
            return
        busy = [tenant for tenant, held in self._by_tenant.items() if held >= self._tenant_share]
        self._backlog = False
        rows = await queue.claim(self._platform.db.pool, room, busy, self._last_served)
        self._queueing = {*busy, *(row["tenant_id"] for row in rows)}
        for row in rows:
            self.take(row)
        if rows:
            turn = self._last_served
            self._last_served = max(
                (row["tenant_id"] for row in rows), key=lambda t: (t <= turn, t)
            )
            self.wake()
        self._backlog |= bool(busy)

    async def drain(self, seconds: float) -> None:
        """Take no more runs, and hand back those at hand once their calls have answered."""
        self._size, deadline = 0, time.monotonic() + seconds
        while self._tasks and time.monotonic() < deadline:
            for runner in self._runners.values():
                runner.drain()
            await asyncio.wait(self._tasks, timeout=0.1)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
