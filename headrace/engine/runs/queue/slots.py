"""The runs that this process is driving, and its loop that claims more."""

import asyncio
import logging
import math
import time
from collections import Counter
from collections.abc import Coroutine
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from headrace.base.crash_points import reach
from headrace.base.database import UNAVAILABLE, Row, retry_during_outage
from headrace.base.log_context import RUN_ID
from headrace.base.wakeup import Wakeup
from headrace.engine.runs import store
from headrace.engine.runs.execution.resume import MAX_CRASHES, Resumer
from headrace.engine.runs.execution.runner import Interrupted, Runner
from headrace.engine.runs.journal.writer import LeaseLost
from headrace.engine.runs.queue import claims

if TYPE_CHECKING:
    from headrace.engine.runs.engine import Engine

log = logging.getLogger(__name__)

TICK = 1.0
_BATCH = 32
_SUSPECT = 3
"""After its worker has died this often, a run shares no process with another such run. So one
that kills workers fails alone, and those that happened to be beside it go on."""
_GRACE_TICKS = 3
_BEFORE_REPLAY = 0.5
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
        self._look = Wakeup()
        self._suspect = ""
        self._draining = False
        self._claiming = asyncio.Lock()
        self._asking_since = math.inf
        """When the loop began its present round with the database."""
        self._last_woken = time.monotonic()
        self._grace = 0
        """Ticks for which no lease is ended: after an outage, its holder must get to renew it."""

    def is_stalled(self) -> bool:
        """Whether the database has left this process without any answer for a whole lease."""
        return time.monotonic() - self._asking_since > store.LEASE_SECONDS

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
        writer = runner.writer
        return self._occupy(writer.version.scope.tenant.id, self._drive(runner))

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
                await retry_during_outage(partial(self._resumer.write_off, row))
            else:
                runner = await retry_during_outage(partial(self._resumer.resume, row))
        except Exception:
            log.exception("Run %s could not be taken up; its lease will run out", row["id"])
        if runner:
            await self._drive(runner)
        elif self._leases.get(row["id"]) == row["lease"]:
            del self._leases[row["id"]]

    async def _drive(self, runner: Runner) -> None:
        writer, run_id = runner.writer, runner.writer.run.id
        self._leases[run_id] = writer.lease
        RUN_ID.set(run_id)
        try:
            while True:
                self._runners[run_id] = runner
                if self._draining:
                    runner.drain()
                try:
                    await runner.drive()
                    break
                except Interrupted as stop:
                    log.warning("Run %s waits for the database: %s", run_id, stop.__cause__)
                    await asyncio.sleep(_BEFORE_REPLAY)
                    runner = await retry_during_outage(partial(self._resumer.replay, writer))
                    runner.adopt(stop.answers)
            log.info("A run of %s is %s", writer.run.flow, runner.writer.run.status)
        except Exception as fault:
            if writer.new_row:
                raise
            if not isinstance(fault, LeaseLost):
                log.exception("Run %s was interrupted; it resumes when its lease runs out", run_id)
        else:
            if runner.due is not None and runner.writer.run.open:
                self._resumer.keep_warm(runner)
                self.expect(runner.due)
        finally:
            if self._runners.get(run_id) is runner:
                del self._runners[run_id]
            if self._leases.get(run_id) == writer.lease:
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
            self._asking_since = now = time.monotonic()
            try:
                if now >= next_tick:
                    next_tick = now + TICK
                    await self._renew()
                    self._grace = max(0, self._grace - 1)
                    await self._wake_due()
                elif clock.now() >= self._next_due:
                    await self._wake_due()
                if self._backlog and not self._draining:
                    async with self._claiming:
                        await self._claim()
            except UNAVAILABLE as fault:
                log.warning("The database is not answering: %s", fault)
                if time.monotonic() - self._last_woken > _GRACE_TICKS * TICK:
                    self._grace = _GRACE_TICKS
                await asyncio.sleep(TICK)
            finally:
                self._asking_since = math.inf
            pause = min(next_tick - time.monotonic(), self._next_due - clock.now())
            await self._look.wait(max(pause, 0.002))

    async def _renew(self) -> None:
        if self._leases or self._grace:
            for run_id, cancelled, signals in await claims.renew(
                self._platform.db.reserved, self._leases
            ):
                self.signal(run_id, signals)
                if cancelled:
                    self.cancel(run_id)

    async def _wake_due(self) -> None:
        self._next_due, asked_at = math.inf, time.time()
        if self._grace:
            return
        found = await claims.wake_due(self._platform.db.reserved)
        self._last_woken = time.monotonic()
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
        reach("before", "claim")
        rows = await claims.claim(self._platform.db.reserved, room, busy, self._last_served)
        reach("after", "claim")
        self._queueing = {*busy, *(row["tenant_id"] for row in rows)}
        suspects = []
        for row in rows:
            if row["crashes"] >= _SUSPECT and not row["cancel"]:
                suspects.append(row)
            else:
                self.take(row)
        if rows:
            turn = self._last_served
            self._last_served = max(
                (row["tenant_id"] for row in rows), key=lambda t: (t <= turn, t)
            )
            self.wake()
        self._backlog |= bool(busy)
        if suspects:
            await self._take_one(suspects)

    async def _take_one(self, suspects: list[Row]) -> None:
        """The others go back first: a death counts against every run whose lease is held."""
        runner = self._runners.get(self._suspect)
        has_one = runner.writer.crashes > 0 if runner else self._suspect in self._leases
        for row in suspects[0 if has_one else 1 :]:
            await store.put_back(self._platform.db.reserved, row["id"], row["lease"])
        if not has_one:
            self._suspect = suspects[0]["id"]
            self.take(suspects[0])

    async def drain(self, seconds: float) -> None:
        """Take no more runs, and hand back those at hand once their calls have answered."""
        self._size, self._draining = 0, True
        for runner in self._runners.values():
            runner.drain()
        with suppress(TimeoutError):
            # What a claim under way brings must be handed back too.
            async with asyncio.timeout(seconds), self._claiming:
                while self._tasks:
                    await asyncio.wait(self._tasks)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
