"""Work that every worker process does now and then. It must bear being done twice at once."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from headrace.engine.runtime import Engine

Duty: TypeAlias = Callable[["Engine"], Awaitable[None]]

DUTIES: dict[Duty, float] = {}


def duty(every: float) -> Callable[[Duty], Duty]:
    """Declare a duty, in a module of `engine.upkeep`. `every` is in seconds."""

    def declare(work: Duty) -> Duty:
        DUTIES[work] = every
        return work

    return declare
