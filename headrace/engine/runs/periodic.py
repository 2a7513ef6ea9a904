"""Work that every worker process does now and then. It must bear being done twice at once."""

from collections.abc import Awaitable, Callable
from typing import TypeAlias

from headrace.engine.runs.engine import Engine

PeriodicJob: TypeAlias = Callable[[Engine], Awaitable[None]]

PERIODIC_JOBS: dict[PeriodicJob, float] = {}


def periodic(every: float) -> Callable[[PeriodicJob], PeriodicJob]:
    """Declare a duty, in a module of `engine.upkeep`. `every` is in seconds."""

    def declare(work: PeriodicJob) -> PeriodicJob:
        PERIODIC_JOBS[work] = every
        return work

    return declare
