"""What an expression can see while it is evaluated, and how it fails."""

import time
from collections.abc import Callable
from typing import TypeAlias

from headrace.base.data import Json
from headrace.base.errors import Invalid

FUEL = 2_000_000
"""The work that one step's expressions may do: a unit is one element, or 64 bytes of text."""


class ExpressionError(Invalid):
    code = "expression_error"


class Missing(ExpressionError):
    """A path found nothing. The message is only built if no `??` catches this."""

    code = "missing_value"

    def __init__(self, explain: Callable[[], str]) -> None:
        self._explain = explain
        self.details = {}

    @property
    def message(self) -> str:  # type: ignore[override]
        return self._explain()


class Env:
    __slots__ = ("clock", "data", "fuel", "names", "now")

    def __init__(
        self,
        data: dict[str, Json],
        clock: Callable[[], float] = time.time,
        now: float | None = None,
    ) -> None:
        self.data = data
        """What `$` holds."""
        self.clock = clock
        self.now = now
        """What `now()` answers; None for the present."""
        self.fuel = FUEL
        self.names: dict[str, Json] = {}
        """`@` and the names that `item => ...` has bound."""

    def spend(self, units: int) -> None:
        self.fuel -= units
        if self.fuel < 0:
            raise ExpressionError(
                f"The expression needs more than the limit of {FUEL:,} units of work "
                "(one for each element or 64 bytes of text it handles)."
            )

    def spend_on(self, value: Json) -> None:
        """Charge for one pass over a text, list or object."""
        kind = type(value)
        if kind is str:
            self.spend(len(value) >> 6)
        elif kind is list or kind is dict:
            self.spend(len(value))


Evaluate: TypeAlias = Callable[[Env], Json]
