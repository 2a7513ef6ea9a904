"""Drives one run: starts the steps that are ready, and commits when it must.

It commits before its first I/O, before an outside write (whose claim is stored with everything done
so far), before it parks, before a caller is answered, at the end, and whenever results are 100 ms
old. Only the loop in `drive` touches the run's state or commits; a step that calls out runs in its
own task and returns an entry. A slice of computing that turns out long continues in a thread, while
`drive` waits.
"""

import asyncio
import heapq
import math
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from asyncpg import UniqueViolationError
from msgspec.structs import replace

from headrace.base.database import UNAVAILABLE
from headrace.base.offload import NeedsThread, lane_lock, run_in_thread, run_inline
from headrace.base.sharing import AROUND_WAIT
from headrace.base.waiting import Wakeup
from headrace.engine.declarations.outcomes import Entry, Failure, Key
from headrace.engine.runs import signals
from headrace.engine.runs.context import NeedsTransaction, StepContext
from headrace.engine.runs.core.frames import Task
from headrace.engine.runs.execution import attempts, snapshots
from headrace.engine.runs.execution.calls_to_start import CallsToStart
from headrace.engine.runs.execution.queued_calls import QueuedCalls
from headrace.engine.runs.execution.run_memory import RunMemory
from headrace.engine.runs.execution.state import NeedsValues, RunState
from headrace.engine.runs.execution.waits import Waits
from headrace.engine.runs.journal.failures import cancel_retry
from headrace.engine.runs.journal.writer import RunWriter

_SLICE = 0.002
"""Seconds of computing between yields to the event loop."""
_FLUSH = 0.1
_SHORT_WAIT = 0.2
"""A shorter wait is spent in memory; a longer one parks the run."""
_SLOW_CALL = 0.2
"""A run that has waited this long for an answer holds no slot while it waits."""


@dataclass
class Interrupted(Exception):
    """An outage left it unknown how much of the run's state is stored, so it must be replayed."""

    answers: dict[Key, Entry]


class Runner:
    memory: RunMemory
    """Whoever calls `drive` sets it first."""

    def __init__(self, writer: RunWriter, state: RunState, acknowledge: bool = False) -> None:
        """`acknowledge`: a caller waits to hear that the run is stored."""
        self.writer, self.state = writer, state
        self.due: float | None = None
        """When the run is to continue, once it is parked."""
        self._now = state.shared.platform.clock.now
        self._begin = attempts.begin
        self._flush_at = 0 if acknowledge else self._now() + _FLUSH
        self._to_call = CallsToStart()
        self._calling: dict[Key, Entry] = {}
        self._calls: dict[Key, asyncio.Future[Entry]] = {}
        self._answered: deque[Key] = deque()
        self._uncommitted: dict[Key, Entry] = {}
        """The results of writes that may not be stored yet."""
        self._to_commit: deque[tuple[Task, Entry]] = deque()
        self._waits = Waits(state.walk.open)
        self._unrecorded: Entry | None = None
        """An entry that had to wait for a thread, or for values to be loaded."""
        self._tenant_id = writer.version.scope.tenant.id
        self._signals_seen = 0
        self._wakeup = Wakeup()
        self._draining = False
        self._queued = QueuedCalls(self._wakeup.set, self._calls)
        self._withdrawn: dict[Key, Entry] = {}
        """The claims of the writes that wait for a connection."""
        self._began: dict[Key, float] = {}
        """When each call began, oldest first."""
        self._idle_since = math.inf
        writer.children.on_stop = self._wakeup.set

    @property
    def crashes(self) -> int:
        return self.writer.crashes

    def cancel(self) -> None:
        self.writer.cancelled = True
        self._wakeup.set()

    def signal(self, count: int | None = None) -> None:
        """Note that the run has been signalled. `count` is its total of signals, if known."""
        if count is None:
            self._signals_seen = -1
        else:
            self.writer.signals = max(self.writer.signals, count)
        self._wakeup.set()

    def drain(self) -> None:
        """Start nothing new, and release the run once its calls have answered."""
        self._draining = True
        self._queued.close()
        self._wakeup.set()

    def resume_steps(self, tasks: list[Task]) -> None:
        """Continue the steps that a replay left open."""
        self.state.walk.ready.clear()
        for task in tasks:
            if task.previous and task.previous.status == "waiting":
                self._waits.add(task, task.previous)
            else:
                self.state.walk.ready.append(task)

    def adopt(self, answers: dict[Key, Entry]) -> None:
        """After a replay, record the write results that an interrupted Runner had received."""
        for key, answer in answers.items():
            task = self.state.walk.open.get(key)
            if (
                task
                and task.previous
                and task.previous.status == "sending"
                and not self.state.walk.over
            ):
                self.state.walk.ready.remove(task)
                self._calling[key], self._calls[key] = task.previous, asyncio.Future()
                self._calls[key].set_result(answer)
                self._began[key] = self._now()
                self._answered.append(key)

    async def _collect_write_results(self) -> dict[Key, Entry]:
        self._queued.close()
        writes = {}
        for key, claim in self._calling.items():
            self._uncommitted.pop(key, None)
            if key in self._withdrawn:
                self._uncommitted[key] = claim
            elif claim.outcome_unknown and key in self._calls:
                writes[key] = self._calls[key]
            elif key in self._calls:
                self._calls[key].cancel()
        self.memory.stall()
        for key, call in writes.items():
            self._uncommitted[key] = await call
        return self._uncommitted

    async def drive(self) -> None:
        """Execute the run until it ends, parks or is released."""
        state, writer, walk = self.state, self.writer, self.state.walk
        state.add_to_trail(walk.derived)
        walk.derived.clear()
        AROUND_WAIT.set(self._queued.unattended)
        try:
            while True:
                try:
                    if not self._compute_inline():
                        await self._compute_in_thread()
                except NeedsValues as needed:
                    if await self._load_values(needed):
                        continue
                if writer.cancelled and not walk.over:
                    walk.end("cancelled", Failure("cancelled", "The run was cancelled."))
                if walk.over:
                    return await self._end()
                if not await self._between_slices() and not writer.cancelled:
                    return None
        except UNAVAILABLE as error:
            if writer.new_row:
                raise
            raise Interrupted(await self._collect_write_results()) from error
        finally:
            writer.children.leave()
            self.memory.release_calls()
            for call in list(self._calls.values()):
                call.cancel()

    async def _load_values(self, needed: NeedsValues) -> bool:
        """Return whether computing can go on at once. A run that is short of memory loads no more
        while it has calls to make: it makes them, and parks, which frees their values."""
        if not self._unrecorded and (self._to_call or self._calls) and self.memory.is_short:
            await self._start_calls(self._room_for_calls())
            self._draining = True
            return False
        await needed.load()
        return bool(self._unrecorded) or not self._must_flush(self._now())

    async def _between_slices(self) -> bool:
        """Do the next I/O operation or wait. Return False once the run has been released."""
        state, children, now = self.state, self.writer.children, self._now()
        has_work = not self._draining and bool(state.walk.ready)
        due = math.inf if self._draining else self._waits.next_due()
        if self._signals_seen != self.writer.signals:
            await self._take_signals()
        elif children.ended:
            arrived = {signals.CHILD_ENDED + child_id for child_id in children.ended}
            state.walk.ready += self._waits.take_signalled(arrived)
            children.ended.clear()
        elif self._queued.to_withdraw or self._queued.to_claim:
            await self._update_claims()
        elif not self._draining and self._to_call and (room := self._room_for_calls()):
            await self._start_calls(room)
        elif not self._draining and self._to_commit:
            await self.memory.call_in_line(partial(self._commit_step, *self._to_commit.popleft()))
        elif not has_work and not self._calls and self._may_park(due, now):
            return await self._release()
        elif self._must_flush(now) or (self.writer.new_row and not has_work):
            await self._flush()
        elif not has_work and not self._answered:
            self.memory.set_idle(True)
            await self._wait(min(due, self._flush_at, now + 1), now)
            self.memory.set_idle(False)
        if has_work:
            async with lane_lock(self._tenant_id, "slices"):
                await asyncio.sleep(0)
        return True

    async def _wait(self, until: float, now: float) -> None:
        """Wait for an answer, a child or a timer."""
        since = min(self._idle_since, next(iter(self._began.values()), now))
        if now < since + _SLOW_CALL:
            self._idle_since = since
            await self._wakeup.wait(min(until, since + _SLOW_CALL) - now)
        else:
            with self.writer.engine.slots.vacated(self._tenant_id):
                await self._wakeup.wait(until - now)

    async def _update_claims(self) -> None:
        """Withdraw the claims of the writes that must wait, and commit those whose turn it is."""
        queued = self._queued
        while queued.to_withdraw:
            self._withdraw(queued.to_withdraw.pop())
        turns, queued.to_claim = queued.to_claim, {}
        claims = {key: self._withdrawn[key] for key in turns if key in self.state.walk.open}
        for claim in claims.values():
            self.state.record(claim)
        if claims:
            await self._flush()
        self._calling.update(claims)
        for key, turn in turns.items():
            del self._withdrawn[key]
            if self.writer.cancelled or key not in claims:
                queued.postpone(key)
            elif not turn.done():
                turn.set_result(None)

    def _withdraw(self, key: Key) -> None:
        if key not in self.state.walk.open:
            return self._queued.postpone(key)
        claim = self._withdrawn[key] = self._calling[key]
        pending = claim.pending and replace(claim.pending, due=self._now(), signal=None)
        waiting = replace(claim, status="waiting", outcome_unknown=False, pending=pending)
        self._calling[key] = waiting
        self._flush_at = min(self._flush_at, self._now() + _FLUSH)
        return self.state.record(waiting)

    def _may_park(self, due: float, now: float) -> bool:
        stays = not self._draining and self.writer.children.keep_parent(now)
        # Its child may be the one that waits for its memory.
        return due - now > _SHORT_WAIT and (not stays or self.memory.is_wanted)

    async def _release(self) -> bool:
        self.writer.children.leave()
        has_work = self.state.walk.ready or self._to_call or self._to_commit
        self.due = None if has_work else self._waits.next_due()
        seen = self.writer.signals
        await snapshots.take_if_due(self.state, parking=True)
        await self.writer.release(self.state.walk, self.state.journal, self.due, seen)
        if self.writer.signals != seen:
            self.due = 0
        return False

    def _compute_inline(self) -> bool:
        try:
            run_inline(True, self._compute)
        except NeedsThread:
            return False
        return True

    async def _compute_in_thread(self) -> None:
        if self.writer.new_row or (self._must_flush(self._now()) and not self._unrecorded):
            await self._flush()
        await run_in_thread(self._tenant_id, "values", self._compute)

    def _compute(self) -> None:
        """Process answers and timers, then run the ready steps, for one slice of time."""
        state, clock = self.state, self._now
        walk, shared, journal = state.walk, state.shared, state.journal
        if entry := self._unrecorded:
            self._unrecorded = None
            self._record(entry)
        while self._answered:
            key = self._answered.popleft()
            claim = self._calling.pop(key)
            del self._began[key]
            self._to_call.answered_passes.add(key[1])
            self.memory.call_ended(key)
            self._withdrawn.pop(key, None)
            if not (call := self._calls.pop(key)).cancelled():
                if walk.over or key not in walk.open:
                    cancel_retry(call.result())
                if claim.outcome_unknown:
                    self._uncommitted[key] = call.result()
                self._record(call.result())
            elif self.memory.has_unstored:  # Only a commit gives it back.
                self._flush_at = min(self._flush_at, clock() + _FLUSH)
        now = clock()
        walk.ready += self._waits.take_due(now)
        if self._draining or self.writer.cancelled:
            return
        ready, slice_ends = walk.ready, now + _SLICE
        if state.kept:
            run_inline(False, self._reuse_kept, slice_ends)
            now = clock()
        while ready and not walk.over and not (state.kept and ready[0].key in state.kept):
            task = ready.popleft()
            if walk.open.get(task.key) is not task:
                continue
            try:
                if state.has_stored:
                    state.require_inputs(task)
                entry = self._begin(shared, task, now)
            except (NeedsThread, NeedsValues):
                ready.appendleft(task)
                raise
            began, now = now, clock()
            if entry.status == "sending":
                if attempts.call_mode(task, entry) == "commit":
                    self._to_commit.append((task, entry))
                else:
                    self._to_call.add(task, entry)
            else:
                entry.micros += int((now - began) * 1e6)
                self._record(entry)
            if now > slice_ends or journal.full():
                break
        if not ready:
            self._to_call.answered_passes.clear()

    def _reuse_kept(self, slice_ends: float) -> None:
        """Record the kept results of the ready steps, before any other step begins and in their
        original order, so that a race ends as it did before. Only a write that a person has asked
        for goes ahead of a kept failure, which could otherwise stop it."""
        state, walk = self.state, self.state.walk
        kept_tasks: list[tuple[int, Task]] = []
        others: list[Task] = []
        asked: list[Task] = []
        slice_is_over = False
        try:
            while True:
                for task in walk.ready:
                    if kept := state.kept.get(task.key):
                        heapq.heappush(kept_tasks, (kept.order, task))
                    else:
                        others.append(task)
                walk.ready.clear()
                if not kept_tasks or walk.over or slice_is_over:
                    break
                if state.to_send and self._must_wait_for_sends(kept_tasks[0][1]):
                    asked = [task for task in others if task.key in state.to_send]
                    others = [task for task in others if task.key not in state.to_send]
                    break
                if (task := kept_tasks[0][1]).key in walk.open:
                    state.reuse(task, self._record)
                heapq.heappop(kept_tasks)
                slice_is_over = self._now() > slice_ends or state.journal.full()
        finally:
            walk.ready += asked + [task for _, task in kept_tasks] + others

    def _must_wait_for_sends(self, kept: Task) -> bool:
        state = self.state
        return state.kept[kept.key].failed and any(
            key in state.to_send and task.previous is None for key, task in state.walk.open.items()
        )

    def _record(self, entry: Entry) -> None:
        walk, self._idle_since = self.state.walk, math.inf
        failing = walk.open.get((entry.step, entry.iteration)) if entry.status == "error" else None
        try:
            self.state.record(entry)
        except (NeedsThread, NeedsValues):
            self._unrecorded = entry
            raise
        if failing and failing.key not in walk.open and failing not in walk.abandoned:
            self._close_wait(failing)
        if self._flush_at == math.inf:
            self._flush_at = self._now() + _FLUSH
        if entry.status == "waiting" and (task := walk.open.get((entry.step, entry.iteration))):
            self._waits.add(task, entry)
            if entry.pending and entry.pending.signal and self.writer.signals:
                self._signals_seen = -1
        if walk.abandoned:
            self._abandon(walk.abandoned)
            walk.abandoned.clear()

    async def _load_and_record(self, entry: Entry) -> None:
        while True:
            try:
                return self._record(entry)
            except NeedsValues as needed:
                self._unrecorded = None
                await needed.load()

    async def _take_signals(self) -> None:
        self._signals_seen = self.writer.signals
        if awaited := list(self._waits.signals().values()):
            pool, run_id = self.state.shared.platform.db.pool, self.writer.run.id
            arrived = await signals.arrived(pool, run_id, awaited)
            self.state.walk.ready += self._waits.take_signalled(arrived)

    async def _commit_step(self, task: Task, claim: Entry) -> None:
        """Call a step that `commits`, in the transaction that stores its result."""
        if task.node.action.kind.starts_child and self._is_wanted(task):
            with suppress(NeedsTransaction):
                await self._call_without_transaction(task, claim)
                return
        if self.writer.new_row:
            await self._flush()
        if self._is_wanted(task):
            async with self.writer.transaction():
                entry = await attempts.call(self.state.shared, task, claim, False)
                await self._load_and_record(entry)
                await self._flush()

    async def _call_without_transaction(self, task: Task, claim: Entry) -> None:
        """A child that starts in place is stored by the commit that stores its step's entry."""
        entry = await attempts.call(self.state.shared, task, claim, False)
        if self.writer.new_row and not self.writer.children.unsaved:
            await self._flush()  # Closing a failed step takes a lock on the run's row.
        await self._load_and_record(entry)
        if self.writer.children.unsaved:
            await self._flush()

    def _is_wanted(self, task: Task) -> bool:
        return task.key in self.state.walk.open and not self.writer.cancelled

    def _must_flush(self, now: float) -> bool:
        unanswered = self.state.walk.response and not self.writer.run.response
        return now >= self._flush_at or bool(unanswered) or self.state.journal.full()

    async def _flush(self) -> None:
        self._flush_at = math.inf
        await snapshots.take_if_due(self.state, parking=False)
        await self.writer.checkpoint(self.state.walk, self.state.journal, self._calling.values())
        if not self.writer.tx:
            self._uncommitted.clear()
        if not self.memory.committed(self.state.journal.packer.memory):
            self._draining = True

    def _room_for_calls(self) -> int:
        return self._to_call.room(len(self._calls), self._queued.is_long(self.memory.waiting))

    async def _start_calls(self, room: int) -> None:
        """Claim the writes among the steps that are ready to call out, then start them all."""
        state = self.state
        batch: list[tuple[Task, Entry, bool]] = []
        while self._to_call and len(batch) < room:
            task, claim = self._to_call.take()
            if task.key in state.walk.open:
                batch.append((task, claim, task.key in state.walk.unknown_writes))
                self._calling[task.key] = claim
                if claim.outcome_unknown:
                    state.record(claim)
        if self.writer.new_row or any(claim.outcome_unknown for _, claim, _ in batch):
            await self._flush()
        else:
            self._flush_at = min(self._flush_at, self._now() + _FLUSH)
        for task, claim, maybe_sent in batch:
            if self.writer.cancelled or state.walk.over or claim.status != "sending":
                del self._calling[task.key]
                if claim.status == "sending" and not maybe_sent:
                    state.record(Entry(*task.key, "waiting", claim.started, input=claim.input))
                continue
            reservation = self.memory.for_call(task.key)
            call = asyncio.create_task(
                attempts.call(state.shared, task, claim, maybe_sent, self._queued, reservation)
            )
            call.add_done_callback(lambda _, key=task.key: self._on_answer(key))  # type: ignore[misc]
            self._calls[task.key], self._began[task.key] = call, self._now()
        if self._to_call:
            await asyncio.sleep(0)  # Those that must wait are in their queue after this.

    def _on_answer(self, key: Key) -> None:
        self._answered.append(key)
        self._wakeup.set()

    def _abandon(self, tasks: list[Task]) -> None:
        """Stop reads and close waits. A write that is under way is left to get its answer."""
        closed = []
        for task in tasks:
            claim = self._calling.get(task.key)
            self._close_wait(task)
            if claim and claim.outcome_unknown:
                continue
            if claim:
                call = self._calls[task.key]
                call.get_loop().call_soon_threadsafe(call.cancel)
            begun = claim or task.previous
            if begun and begun.status not in ("error", "success"):
                status = "unknown" if begun.outcome_unknown else "cancelled"
                entry = Entry(*task.key, status, begun.started, input=begun.input or {})
                entry.outlet, entry.derived, entry.seed = None, True, begun.seed
                closed.append(entry)
        self.state.add_to_trail(self.state.fail_enclosing_loops(closed))

    def _close_wait(self, task: Task) -> None:
        if task.previous and (close := task.node.action.kind.abandon):
            self.writer.on_next_commit.append(partial(close, StepContext(self.state.shared, task)))

    async def _end(self) -> None:
        state, writer = self.state, self.writer
        self._abandon(list(state.walk.open.values()))
        self._queued.close()
        retry, error = writer.version.graph.settings.auto_retry, state.walk.error
        if retry and state.walk.status == "error" and writer.run.attempt <= retry.retries:
            await self._await_writes()
            unknown = state.walk.unknown_writes or (error and error.code == "outcome_unknown")
            dropped = any(
                task.previous and task.previous.dropped for task in state.walk.open.values()
            )
            if not (unknown or dropped or writer.cancelled) and writer.run.version:
                self.due = self._now() + retry.wait
                from_scratch = not state.has_had_effect()
                return await writer.release_for_retry(
                    state.walk, state.journal, self.due, from_scratch
                )
        if state.reservations and state.walk.status in ("error", "cancelled"):
            state.add_to_trail(state.reservations.release_all())
        await writer.end(state.walk, state.journal, self._calling.values())
        return await self._add_late_answers()

    async def _await_writes(self) -> None:
        """Wait for the writes in flight while the run is still open."""
        state, values = self.state, self.state.journal.packer.count
        while self._is_writing():
            if self.memory.has_unstored:
                await self.writer.checkpoint(state.walk, state.journal, self._calling.values())
                self._forget_answers(values)
            await self._await_answer()

    async def _add_late_answers(self) -> None:
        """Wait for the writes that the run's end left in flight."""
        state, writer, has_decisions = self.state, self.writer, False
        values = state.journal.packer.count
        while self._is_writing():
            self._forget_answers(values)
            await self._await_answer()
            if state.journal.unsaved and not has_decisions:
                try:
                    await writer.end(state.walk, state.journal, self._calling.values())
                except UniqueViolationError:
                    # A person's decision has used the journal's next chunk number.
                    has_decisions = True
            if has_decisions and (answers := [*self._uncommitted.values()]):
                engine = writer.engine
                await engine.on_late_results(engine, writer.version.scope, writer.run, answers)

    def _forget_answers(self, values: int) -> None:
        """No step will read what was stored after this many large values. Free its memory, which
        the answers still to come may be waiting for."""
        self._uncommitted.clear()
        (packer := self.state.journal.packer).forget_after(values)
        self.memory.committed(packer.memory)

    def _is_writing(self) -> bool:
        return any(claim.outcome_unknown for claim in self._calling.values())

    async def _await_answer(self) -> None:
        if not self._answered:
            self.memory.set_idle(True)
            await self._wakeup.wait(1)
            self.memory.set_idle(False)
        self._compute()
