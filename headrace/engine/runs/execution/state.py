"""The in-memory state of a run: its walk and its journal, which always advance together."""

from collections.abc import Iterable

from headrace.base.data import Json
from headrace.base.errors import Refusal
from headrace.base.offload import run_inline
from headrace.base.times import iso
from headrace.engine.declarations.outcomes import Entry, Key, StepError
from headrace.engine.runs.context import RunContext
from headrace.engine.runs.core.frames import Task
from headrace.engine.runs.core.walk import Walk
from headrace.engine.runs.execution.reservations import Reservations
from headrace.engine.runs.journal.buffer import Journal
from headrace.engine.runs.journal.failures import fail, unknown_outcome
from headrace.engine.runs.journal.large_values import LARGE
from headrace.engine.runs.journal.writer import RunWriter


class RunState:
    def __init__(self, writer: RunWriter, payload: Json, size: int) -> None:
        version, run, context = writer.version, writer.run, writer.context
        scope, graph = version.scope, version.graph
        self.payload, self.attempt = payload, run.attempt
        self.kept: dict[Key, tuple[int, Entry]] = {}
        """The results of earlier attempts that are reused, each with its original order."""
        self.to_send: set[Key] = set()
        """The writes that a person has asked this attempt to send."""
        self.shared = RunContext(
            scope, run.id, run.queued_at, graph.settings.use_queued_time, context.mocks
        )
        run_info = {
            "id": run.id,
            "flow": run.flow,
            "version": run.version,
            "attempt": run.attempt,
            "queued_at": iso(run.queued_at),
            "url": f"{scope.platform.base_url}{scope.path}/runs/{run.id}",
            "caller": context.caller,
        }
        roots = {
            "trigger": payload,
            "run": run_info,
            "vars": context.vars | graph.document.variables,
        }
        if context.request is not None:
            roots["request"] = context.request
        self.walk = Walk(graph, roots)
        if context.refusal:
            self.walk.end("error", context.refusal)
        self.journal = Journal()
        self.reservations = Reservations(graph, self.shared) if graph.reserving_nodes else None
        if size >= LARGE:
            self.journal.packer.remember(0, payload, size)

    def record(self, entry: Entry) -> None:
        """Journal an entry and advance the walk. On NeedsThread, neither has happened."""
        walk = self.walk
        try:
            stored = self.journal.add(entry)
        except Refusal as refusal:
            claimed = (entry.step, entry.iteration) in walk.unknown_writes
            # A write that went out must not look undone.
            wrote = claimed and (entry.status != "error" or entry.outcome_unknown)
            error = StepError(refusal.code, refusal.message)
            fail(entry, unknown_outcome(error) if wrote else error)
            entry.input = None
            stored = self.journal.add(entry)
        walk.advance(entry)
        stored.outlet = entry.outlet
        if self.reservations:
            self.reservations.track(entry)
            walk.derived += self.reservations.release_failed_items(walk.derived)
        if walk.derived:
            self.add_to_trail(walk.derived)
            walk.derived.clear()

    def add_to_trail(self, entries: Iterable[Entry]) -> None:
        """Journal entries that only appear in the trail and do not advance the walk."""
        for entry in entries:
            if entry.input is not None:  # It had begun, so its time runs until now.
                elapsed = self.shared.platform.clock.now() - self.shared.queued_at
                entry.micros = max(0, int(elapsed * 1e6) - entry.started * 1000)
            try:
                run_inline(False, self.journal.add, entry)
            except Refusal:
                entry.output = None
                run_inline(False, self.journal.add, entry)

    def fail_enclosing_loops(self, closed: list[Entry]) -> list[Entry]:
        """Mark as failed those closed Loops that enclose the run's failure."""
        walk = self.walk
        failed = (t for t in walk.open.values() if t.previous and t.previous.error is walk.error)
        task = next(failed, None) if closed and walk.error else None
        enclosing = set()
        while task and task.frame.loop:
            task = task.frame.loop.task
            enclosing.add(task.key)
        for entry in closed:
            if (entry.step, entry.iteration) in enclosing:
                entry.status, entry.error = "error", walk.error
        return closed

    def replay(self, entries: list[Entry]) -> None:
        """Apply one stored chunk of the journal."""
        walk, journal = self.walk, self.journal
        for entry in entries:
            if not entry.derived:
                self.kept.pop((entry.step, entry.iteration), None)
                walk.advance(entry)
                if self.reservations:
                    self.reservations.track(entry)
        journal.length += len(entries)
        for queue in (walk.derived, walk.abandoned, walk.ready):
            queue.clear()

    def unfinished(self) -> list[Task]:
        """Return the steps to resume after a replay: all that are open, except the Loops."""
        tasks = self.walk.open.values()
        return [task for task in tasks if not task.previous or task.previous.status != "running"]

    def has_had_effect(self) -> bool:
        """Whether starting over could do something twice."""
        stored, walk = self.journal.progress(), self.walk
        if walk.response or stored.kept_from < stored.first_chunk:
            return True
        begun = {task.node.id for task in walk.open.values() if task.previous}
        for name, node in walk.graph.nodes.items():
            kind, (succeeded, failed, *_) = node.action.kind, stored.tally.get(name, [0, 0])
            if kind.commits and (succeeded or failed or name in begun):
                return True
            if kind.writes_with(node.action.raw) and (
                succeeded or (failed and "unknown" in node.connected)
            ):
                return True
        return False
