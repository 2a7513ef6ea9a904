"""What an expression can see while it is evaluated, and how it fails."""

import hashlib
import secrets
import time
from collections.abc import Callable
from decimal import Decimal
from typing import TypeAlias

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Invalid
from headrace.base.offload import request_thread

FUEL = 5_000_000
"""The work that one step's expressions may do: a unit is one element, or 32 characters."""
OFFLOAD_BELOW = FUEL - 20_000
"""The fuel left after a few milliseconds, when evaluation moves off the event loop."""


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
    __slots__ = (
        "began", "callback", "clock", "data", "drawn", "floor", "fuel", "names", "now", "seed",
    )  # fmt: skip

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
        self.began: float | None = None
        """Within a run, the present: when the step began, as its journal entry has it."""
        self.callback: Callable[[str], str] = lambda key: "https://headrace.example/callbacks/..."
        """Gives a key's callback address. Outside a run it is a placeholder."""
        self.fuel, self.floor = FUEL, OFFLOAD_BELOW
        self.names: dict[str, Json] = {}
        """`@` and the names that `item => ...` has bound."""
        self.seed: str | None = None
        self.drawn = 0

    def random_bytes(self) -> bytes:
        """32 bytes, derived from `seed`, which the journal keeps for a replay."""
        self.seed = self.seed or secrets.token_hex(16)
        self.drawn += 1
        return hashlib.sha256(f"{self.seed}/{self.drawn}".encode()).digest()

    def spend(self, units: int) -> None:
        self.fuel -= units
        if self.fuel < self.floor:
            self._on_low_fuel()

    def _on_low_fuel(self) -> None:
        request_thread()
        self.floor = 0
        if self.fuel < 0:
            raise ExpressionError(
                f"The expression needs more than the limit of {FUEL:,} units of work "
                "(about one for each element or 32 characters it handles)."
            )

    def spend_on(self, value: Json) -> None:
        """Charge for one pass over a value, but not over what it holds."""
        kind = type(value)
        if kind is str:
            self.spend(len(value) >> 5)
        elif kind is list or kind is dict:
            self.spend(len(value))
        elif kind is int:
            self.spend(value.bit_length() >> 7 << 4)
        elif kind is Decimal:
            self.spend((value.__sizeof__() >> 7) ** 2)

    def spend_deep(self, value: Json) -> None:
        """Charge for a pass over all of a value. A part that it holds twice costs twice."""
        left = [value]
        while left:
            item = left.pop()
            kind = type(item)
            if kind is str and len(item) < 32:
                continue
            self.spend_on(item)
            if kind is list:
                left += item
            elif kind is dict:
                self.spend(2 + (sum(map(len, item)) >> 5))
                left += item.values()

    def spend_on_text(self, length: int) -> None:
        """Charge for a text that is about to be made, or refuse its size."""
        data.check_size(length, "The text")
        self.spend(length >> 4)

    def charged(self, text: str) -> str:
        """Charge for making one copy of a text, and return it."""
        self.spend_on_text(len(text))
        return text

    def spend_time(self, since: int) -> int:
        """Charge for the CPU time since a `time.thread_time_ns()`, and give the present one.
        For work whose size does not tell its cost, such as compiling a pattern."""
        now = time.thread_time_ns()
        self.spend(4 + (now - since) // 500)
        return now

    def text_of(self, value: Json) -> str:
        if type(value) is str:
            return value
        self.spend(4)
        self.spend_deep(value)
        return data.to_text(value)


Evaluate: TypeAlias = Callable[[Env], Json]
