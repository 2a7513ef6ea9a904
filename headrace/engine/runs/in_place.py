"""The child runs that start in their parent's process, with no trip through the queue.

The commit that stores the parent's waiting step also stores the child, as running. The parent stays
in memory until the child ends or parks. A child that succeeds meanwhile hands over its result
directly, and its completion hooks are put off for a moment. The commit that stores the result in
the parent calls them off, so if that never comes, the parent is signalled as for any other child.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from headrace.engine.declarations.outcomes import Key
from headrace.engine.runs.record import Run

_LIMITED_WAIT = 0.2
"""Seconds after which a parent parks if it takes up a place under its flow's limit."""


@dataclass(slots=True)
class NewChild:
    id: str
    step: Key
    awaited: bool
    values: dict[str, Any]
    """What the parent's commit stores."""
    start: Callable[[], None]


@dataclass(slots=True)
class LocalChildren:
    """One run's children in this process."""

    on_stop: Callable[[], None] = lambda: None
    unsaved: NewChild | None = None
    ended: list[str] = field(default_factory=list)
    """The ids of those that have ended. The Runner empties it."""
    results: dict[Key, Run] = field(default_factory=dict)
    """Those that have handed over their result, by the step that waits for it."""
    _executing: dict[str, tuple[Key, float]] = field(default_factory=dict)
    """For each that is awaited: its step, and until when the parent stays for it."""
    _acknowledged: list[str] = field(default_factory=list)

    @property
    def any_executing(self) -> bool:
        return bool(self._executing)

    def keep_parent(self, now: float) -> bool:
        """Whether the parent is to stay in memory rather than park."""
        return any(now < until for _, until in self._executing.values())

    def take_values(self) -> dict[str, Any]:
        """Return what the parent's next commit must store."""
        values = dict(self.unsaved.values) if self.unsaved else {}
        if self._acknowledged:
            values["acknowledged"], self._acknowledged = self._acknowledged, []
        return values

    def start_saved(self, now: float, is_limited: bool) -> None:
        """Start the child that the parent's commit has just stored."""
        if child := self.unsaved:
            self.unsaved = None
            if child.awaited:
                self._executing[child.id] = (
                    child.step,
                    now + _LIMITED_WAIT if is_limited else math.inf,
                )
            child.start()

    def expect_result(self, child_id: str) -> bool:
        """Return whether the parent is still here for this child. If so, it now stays."""
        if found := self._executing.get(child_id):
            self._executing[child_id] = found[0], math.inf
        return found is not None

    def stopped(self, child: Run, hands_over: bool = False) -> None:
        """The child has ended, parked or lost its lease."""
        if found := self._executing.pop(child.id, None):
            if hands_over:
                self.results[found[0]] = child
            if not child.open:
                self.ended.append(child.id)
            self.on_stop()

    def acknowledge(self, step: Key) -> None:
        """The step has taken its child's result."""
        if child := self.results.pop(step, None):
            self._acknowledged.append(child.id)

    def leave(self) -> None:
        """The parent is leaving memory. From now on its children signal it."""
        self._executing.clear()
