"""Figures that can be added to and taken from each other. Nothing here does I/O."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from operator import add, sub
from typing import TypeAlias, TypeVar

from msgspec import Struct
from msgspec.json import Decoder

from headrace.engine.declarations.outcomes import Failure
from headrace.engine.flows.graph import CLOSER

K = TypeVar("K")

Counts: TypeAlias = tuple[int, int, int, int]
Histogram: TypeAlias = dict[int, int]
"""How many times fall in each bucket. Each is 4% wider than the last, so its middle is within
2% of any time in it."""
_GROWTH = math.log(1.04)
_SHORTEST = 1e-5


class Ending(Struct, array_like=True, gc=False):
    """How one run ended."""

    id: str
    queued_at: float
    wait: float
    duration: float
    status: str
    error: Failure | None
    tally: dict[str, Counts]
    launchpad: str | None = None
    waited: dict[str, int] = {}

    def step_count(self) -> int:
        """How many steps succeeded or failed."""
        return sum(n[0] + n[1] for step, n in self.tally.items() if CLOSER not in step)


class _Tallied(Struct, gc=False):
    """All that is read of a run's progress."""

    tally: dict[str, Counts] = {}
    waited: dict[str, int] = {}


class CommonError(Struct, array_like=True):
    count: int
    latest: Failure
    run_id: str


class Figures(Struct, array_like=True):
    statuses: dict[str, int] = {}
    durations: Histogram = {}
    waits: Histogram = {}
    steps: dict[str, list[int]] = {}
    """As in a run's tally."""
    errors: dict[str, CommonError] = {}
    """By step and code."""
    waited: dict[str, int] = {}
    """By step, the microseconds spent parked or backing off."""

    def add(self, other: "Figures", sign: int = 1) -> None:
        _add_counts(self.statuses, other.statuses, sign)
        _add_counts(self.durations, other.durations, sign)
        _add_counts(self.waits, other.waits, sign)
        _add_counts(self.waited, other.waited, sign)
        for step, counts in other.steps.items():
            self.count_step(step, counts, sign)
        for key, error in other.errors.items():
            self.note_error(key, error, sign)

    def count_step(self, step: str, counts: Iterable[int], sign: int = 1) -> None:
        before = self.steps.get(step, (0, 0, 0, 0))
        self.steps[step] = list(map(add if sign > 0 else sub, before, counts))

    def note_error(self, key: str, error: CommonError, sign: int = 1) -> None:
        known = self.errors.setdefault(key, CommonError(0, error.latest, error.run_id))
        known.count += sign * error.count
        if not known.count:
            del self.errors[key]
        elif sign > 0 and error.run_id >= known.run_id:
            known.latest, known.run_id = error.latest, error.run_id


def _add_counts(total: dict[K, int], more: dict[K, int], sign: int) -> None:
    for key, count in more.items():
        if count := total.get(key, 0) + sign * count:
            total[key] = count
        else:
            total.pop(key, None)


def _histogram(times: Iterable[float]) -> Histogram:
    return Counter([int(math.log(t / _SHORTEST) / _GROWTH) if t > _SHORTEST else 0 for t in times])


def figures_of(endings: Sequence[Ending]) -> Figures:
    """A cancelled run's times say nothing about the flow, so they are left out."""
    timed = [ending for ending in endings if ending.status != "cancelled"]
    figures = Figures(
        Counter(ending.status for ending in endings),
        _histogram(ending.duration for ending in timed),
        _histogram(ending.wait for ending in timed),
    )
    # Most runs take the same steps, and their tallies are added a column at a time.
    alike: defaultdict[tuple[str, ...], list[Counts]] = defaultdict(list)
    for ending in endings:
        alike[tuple(ending.tally)] += ending.tally.values()
        if ending.waited:
            _add_counts(figures.waited, ending.waited, 1)
    for steps, rows in alike.items():
        for index, step in enumerate(steps):
            figures.count_step(step, map(sum, zip(*rows[index :: len(steps)], strict=True)))
    for ending in timed:
        if (error := ending.error) and ending.status == "error":
            figures.note_error(f"{error.step} {error.code}", CommonError(1, error, ending.id))
    return figures


def percentile(histogram: Histogram, share: float) -> float | None:
    """The time, in seconds, that this share of the runs took at most."""
    left = share * sum(histogram.values())
    for bucket in sorted(histogram):
        left -= histogram[bucket]
        if left <= 1e-9:
            return bucket and _SHORTEST * math.exp((bucket + 0.5) * _GROWTH)
    return None


decode_tallied = Decoder(_Tallied).decode
decode_figures = Decoder(Figures).decode
decode_ending = Decoder(Ending).decode
