"""What a run holds of the memory budget: its large values, and what its calls have reserved."""

from collections.abc import Awaitable, Callable

from headrace.base.memory import CURRENT, MB, NeedsMemory, Reservation
from headrace.engine.declarations.outcomes import Key


class RunMemory:
    def __init__(self, values: Reservation) -> None:
        self._values, self._account = values, values.account
        self._calls: dict[Key, Reservation] = {}
        self._unstored: list[Reservation] = []
        """Those of the steps that have answered. Each lasts until its result is committed."""

    @property
    def is_wanted(self) -> bool:
        """Whether it holds memory while some run waits for memory."""
        return bool(self._account.held and self._account.pool.waiting)

    @property
    def is_short(self) -> bool:
        """Whether it holds large values, and would have to wait for more."""
        return self._account.held >= MB and not self._account.has_room(MB)

    @property
    def waiting(self) -> int:
        return self._account.waiting

    @property
    def has_unstored(self) -> bool:
        return bool(self._unstored)

    def for_call(self, key: Key) -> Reservation:
        reservation = self._calls[key] = Reservation(self._account, key[1])
        return reservation

    def call_ended(self, key: Key) -> None:
        if (reservation := self._calls.pop(key, None)) and reservation.amount:
            self._unstored.append(reservation)

    async def call_in_line(self, step: Callable[[], Awaitable[None]]) -> None:
        """Call a step from the run's main task, and again each time that it raises NeedsMemory."""
        reservation = Reservation(self._account)
        token = CURRENT.set(reservation)
        try:
            while True:
                try:
                    return await step()
                except NeedsMemory as short:
                    missing = short.args[0]
                await reservation.grow(missing)
        finally:
            CURRENT.reset(token)
            reservation.release()

    def set_idle(self, is_idle: bool) -> None:
        """Say whether the run has nothing to do but wait."""
        self._account.await_calls(len(self._calls) if is_idle and not self._unstored else 0)

    def stall(self) -> None:
        """Say that the run can free nothing until all its calls have ended."""
        self._account.await_calls(1)

    def committed(self, size_of_values: int) -> bool:
        """Hold only what the run's values and its calls under way take. Return False if it has
        computed large values that there is no room for, so that it must park."""
        if size_of_values == self._values.amount and not self._unstored:
            return True
        before = self._account.held
        self._values.add(size_of_values - self._values.amount)
        while self._unstored:
            self._unstored.pop().release()
        return self._account.held - before < MB or self._account.pool.large.free >= 0

    def release_calls(self) -> None:
        self._account.await_calls(0)
        for reservation in (*self._calls.values(), *self._unstored):
            reservation.release()
