"""The registry of periodic jobs. Every worker runs them, so each must be safe to run twice at
once."""

from collections.abc import Awaitable, Callable
from typing import TypeAlias

from headrace.engine.runs.engine import Engine

PeriodicJob: TypeAlias = Callable[[Engine], Awaitable[None]]

PERIODIC_JOBS: dict[PeriodicJob, float] = {}


def periodic(every: float) -> Callable[[PeriodicJob], PeriodicJob]:
    """Declare a job that runs every `every` seconds. Put it in a `hooks` module."""

    def declare(job: PeriodicJob) -> PeriodicJob:
        PERIODIC_JOBS[job] = every
        return job

    return declare
