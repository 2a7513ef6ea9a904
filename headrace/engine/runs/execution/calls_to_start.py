"""A run's calls that are ready, and how many of them may start.

A call takes more memory once it has started, so none starts just to join a long queue. The
exception is the next call of a pass that is under way, since ending a pass is what frees memory.
"""

from collections import deque

from headrace.engine.declarations.outcomes import Entry, Iteration
from headrace.engine.runs.core.frames import Task

_MAX_CALLS = 100
_FIRST_BATCH = 10
"""Each further batch is as large as all the calls that are under way."""


class CallsToStart(deque[tuple[Task, Entry]]):
    def __init__(self) -> None:
        self.answered_passes: set[Iteration] = set()
        """The passes that have had an answer, until their next steps have begun."""
        self._follow_ups = 0
        """How many calls, at the front, are of such passes."""

    def add(self, task: Task, claim: Entry) -> None:
        if task.key[1] in self.answered_passes:
            self.insert(self._follow_ups, (task, claim))
            self._follow_ups += 1
        else:
            self.append((task, claim))

    def take(self) -> tuple[Task, Entry]:
        self._follow_ups = max(0, self._follow_ups - 1)
        return self.popleft()

    def room(self, under_way: int, queue_is_long: bool) -> int:
        batch = 0 if queue_is_long else max(_FIRST_BATCH, under_way)
        return min(_MAX_CALLS - under_way, batch + self._follow_ups)
