"""Tracks the steps of one run that wait for a time, a signal, or whichever comes first."""

import heapq
import math
from itertools import count

from headrace.engine.declarations.outcomes import Entry, Key
from headrace.engine.runs.core.frames import Task


class Waits:
    def __init__(self, open_steps: dict[Key, Task]) -> None:
        """`open_steps` is the walk's own dict, so a wait ends when its step is removed from it."""
        self._open_steps = open_steps
        self._timers: list[tuple[float, int, Task, Entry]] = []
        self._order = count()
        self._waiting: dict[Task, Entry] = {}

    def add(self, task: Task, entry: Entry) -> None:
        due = entry.pending.due if entry.pending else 0
        self._waiting[task] = entry
        timer = (math.inf if due is None else due, next(self._order), task, entry)
        heapq.heappush(self._timers, timer)

    def next_due(self) -> float:
        timers = self._timers
        while timers:
            due, _, task, entry = timers[0]
            if task.key not in self._open_steps:
                self._waiting.pop(task, None)
            if self._waiting.get(task) is entry:
                return due
            heapq.heappop(timers)
        return math.inf

    def take_due(self, now: float) -> list[Task]:
        due = []
        while self.next_due() <= now:
            due.append(task := heapq.heappop(self._timers)[2])
            del self._waiting[task]
        return due

    def signals(self) -> dict[Task, str]:
        pending = ((task, entry.pending) for task, entry in self._waiting.items())
        return {task: wait.signal for task, wait in pending if wait and wait.signal}

    def take_signalled(self, arrived: set[str]) -> list[Task]:
        woken = [task for task, signal in self.signals().items() if signal in arrived]
        for task in woken:
            del self._waiting[task]
        return woken
