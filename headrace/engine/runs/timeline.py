"""A run as a timeline: a row for each step, however many passes its Loops made."""

import re
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import NamedTuple

from headrace.base.errors import Invalid
from headrace.base.times import spoken
from headrace.engine.flows.graph import Graph
from headrace.engine.outcomes import UNFINISHED, Entry, Iteration
from headrace.engine.runs import trail
from headrace.engine.runs.marks import Mark, marks_of
from headrace.engine.runs.record import Progress, Run, Underway
from headrace.tenants.scope import Scope

PASSES_A_PAGE = 20
_FAILED = "failed-"


class Focus(NamedTuple):
    """A step and an iteration, written `lines.3`, or `parts.3.0` within two Loops."""

    step: str
    iteration: Iteration

    @classmethod
    def read(cls, text: str) -> "Focus":
        if not re.fullmatch(r"\w{1,63}(\.[0-9]{1,6}){0,100}", text):
            raise Invalid("A pass is a Loop's id and an index, such as lines.3.", "invalid_pass")
        step, *indexes = text.split(".")
        return cls(step, tuple(map(int, indexes)))

    def __str__(self) -> str:
        return ".".join([self.step, *map(str, self.iteration)])


@dataclass(slots=True)
class Row:
    step: str
    state: str
    label: str
    place: str = ""
    """Of its last entry in the trail. A step that stands for many passes has none."""
    entry: Entry | None = None
    underway: Underway | None = None
    many: bool = False
    """It stands for every pass of the Loops around it."""
    body: list["Row"] = field(default_factory=list)
    start: tuple[str, Entry] | None = None
    """For a Loop: the entry that holds its list."""
    shown_pass: int | None = None

    @property
    def began(self) -> int | None:
        """Milliseconds after the run was queued."""
        known = self.underway or self.entry
        return known.started if known and self.state != "skipped" else None


def state_of(entry: Entry) -> str:
    return "unknown" if entry.doubtful and entry.status != "success" else entry.status


class Timeline:
    """The steps outside Loops and those of the pass in focus have a row each. The others have
    one row for all their passes, made from the tally."""

    def __init__(self, run: Run, graph: Graph, focus: Focus | None) -> None:
        self.run, self.graph, self.focus = run, graph, focus
        self._loops = {name: node.loops for name, node in graph.nodes.items()}
        self._around = (*self._loops.get(focus.step, ()), focus.step) if focus else ()
        if focus and (len(self._around) != len(focus.iteration) or not self._is_loop(focus.step)):
            raise Invalid(f"This run has no pass {focus}.", "invalid_pass")
        self.marks = marks_of(run)
        self._rows: dict[str, Row] = {}

    def _is_loop(self, step: str) -> bool:
        return step in self.graph.nodes and self.graph.nodes[step].body is not None

    def _iteration_of(self, step: str) -> Iteration | None:
        """The one iteration of the step that is shown, if there is one."""
        loops = self._loops.get(step)
        if loops is None or loops != self._around[: len(loops)]:
            return None
        return self.focus.iteration[: len(loops)] if self.focus else ()

    async def read(self, scope: Scope) -> list[Row]:
        for depth in range(len(self._around) + 1):
            iteration = self.focus.iteration[:depth] if self.focus else ()
            wanted = trail.TrailFilter(top=not depth, iteration=iteration, unfinished=True)
            async for place, entry in trail.entries(scope, self.run, wanted):
                if self._iteration_of(entry.step) == iteration:
                    self._take(place, entry)
        for each in (self.run.progress or Progress()).underway:
            if self._iteration_of(each.step) == each.iteration:
                row = self._rows.setdefault(each.step, Row(each.step, "", ""))
                row.state, row.label, row.underway = each.status, "", each
        for step in self.graph.nodes:
            self._reconcile(step)
        return self._body(())

    def _take(self, place: str, entry: Entry) -> None:
        row = self._rows.setdefault(entry.step, Row(entry.step, "", ""))
        parked = row.entry and row.entry.pending and row.entry.pending.woken
        row.place, row.entry, row.state = place, entry, state_of(entry)
        if entry.status in UNFINISHED and self.run.open:
            row.state = "waiting" if entry.status == "waiting" else "running"
        row.label = spoken(entry.micros / 1e6) if row.state in ("success", "error") else ""
        if parked and row.state == "success":
            row.label = "Waited"  # Its time counts only the work before and after the wait.
        if entry.changes and entry.changes.repeat:
            row.start = (place, entry)

    def _reconcile(self, step: str) -> None:
        """The graph shows what the rows show."""
        if row := self._rows.get(step):
            self.marks[step] = Mark(state=row.state, label=row.label)
            if self.focus and step in self._around:
                row.shown_pass = self.focus.iteration[self._around.index(step)]
        elif self._iteration_of(step):
            self.marks.pop(step, None)
        elif mark := self.marks.get(step):
            self._rows[step] = Row(step, **mark, many=bool(self._loops[step]))

    def _body(self, loops: tuple[str, ...]) -> list[Row]:
        """In the order they began, and then what was skipped."""
        rows = [
            self._rows[step]
            for step in self.graph.nodes
            if step in self._rows and self._loops[step] == loops
        ]
        for row in rows:
            if self._is_loop(row.step):
                row.body = self._body((*loops, row.step))
        return sorted(rows, key=lambda row: (row.state == "skipped", row.began or 0))


async def passes_of(
    scope: Scope, run: Run, step: str, cursor: str
) -> tuple[list[tuple[str, Entry]], str | None]:
    """A page of one step's passes, failed ones first, and the next page's cursor."""
    done, failed, skipped, _ = (run.progress or Progress()).tally.get(step, [0] * 4)
    failed_first = bool(failed) and (not cursor or cursor.startswith(_FAILED))
    rest = not failed or done + skipped > 0
    found: list[tuple[str, Entry]] = []
    for only_failed in [True] * failed_first + [False] * rest:
        wanted = trail.TrailFilter(failed=only_failed, step=step)
        start = cursor.removeprefix(_FAILED) if only_failed == failed_first else ""
        async with aclosing(trail.entries(scope, run, wanted, start)) as entries:
            async for place, entry in entries:
                if entry.iteration and (entry.status == "error") == only_failed:
                    if len(found) == PASSES_A_PAGE:
                        return found, _FAILED * only_failed + place
                    found.append((place, entry))
    return found, None
