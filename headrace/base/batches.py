"""Keeps one item of background work from stopping the others.

An item that fails is logged, and this process leaves it alone for a time that doubles with each
failure. The item stays in the table that it came from, so nothing is lost, and a restart tries it
at once.
"""

import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from time import monotonic
from typing import Any, TypeVar

from headrace.base.database import OUTAGE, Transaction

log = logging.getLogger(__name__)

T = TypeVar("T")

_FIRST_PAUSE = 1.0
_FORGET_AFTER = 3600
"""Seconds after its pause at which an item that has not failed again is forgotten."""
_OUTAGE = (ConnectionError, *OUTAGE)


@dataclass(slots=True)
class _Backoff:
    pause: float
    until: float
    is_outage: bool


class Batch:
    """One kind of background work. Each of its items has a key, such as a flow's id."""

    def __init__(self, what: str, longest_pause: float = 300) -> None:
        """`what` comes before the key in the log: "The schedule of flow"."""
        self._what, self._longest_pause = what, longest_pause
        self._failed: dict[str, _Backoff] = {}

    def backing_off(self) -> list[str]:
        """The keys that a query for due items must leave out, or they could fill its limit."""
        return [key for key in self._failed if self.pause_left(key)]

    def pause_left(self, key: str) -> float:
        backoff = self._failed.get(key)
        return max(0, backoff.until - monotonic()) if backoff else 0

    async def attempt(self, key: str, work: Callable[..., Awaitable[object]], *args: Any) -> bool:
        """Work on one item, unless it is backing off. Return whether that succeeded."""
        if self.pause_left(key):
            return False
        try:
            await work(*args)
        except Exception as error:
            self._back_off(key, error)
            return False
        self._failed.pop(key, None)
        return True

    async def together(
        self,
        items: Mapping[str, T],
        work: Callable[[list[T]], Awaitable[object]],
        tx: Transaction | None = None,
    ) -> list[str]:
        """Work on all the items at once. If that fails, work on each half, down to the items
        that fail alone. Return the keys of those, and of the items that are backing off.

        Failed work must leave nothing behind: it is part of `tx`, or one transaction of its own.
        A database outage is no item's fault, and is raised.
        """

        async def failures_among(keys: list[str]) -> list[str]:
            try:
                async with tx.atomic() if tx else nullcontext():
                    await work([items[key] for key in keys])
            except _OUTAGE:
                raise
            except Exception as error:
                if len(keys) == 1:
                    self._back_off(keys[0], error)
                    return keys
            else:
                for key in keys:
                    self._failed.pop(key, None)
                return []
            half = len(keys) // 2
            return await failures_among(keys[:half]) + await failures_among(keys[half:])

        due: list[str] = []
        left: list[str] = []
        for key in items:
            (left if self.pause_left(key) else due).append(key)
        return left + await failures_among(due) if due else left

    async def each(
        self, items: Mapping[str, T], work: Callable[[T], Awaitable[object]], tx: Transaction
    ) -> list[str]:
        """Like `together`, for work that takes one item."""

        async def one_by_one(some: list[T]) -> None:
            for item in some:
                await work(item)

        return await self.together(items, one_by_one, tx)

    def _back_off(self, key: str, error: Exception) -> None:
        """An outage does not lengthen the pause, so that work goes on as soon as it is over."""
        now, is_outage = monotonic(), isinstance(error, _OUTAGE)
        before = self._failed.pop(key, None)
        if is_outage or before is None:
            pause = _FIRST_PAUSE
        else:
            pause = min(before.pause * 2, self._longest_pause)
        self._failed[key] = _Backoff(pause, now + pause, is_outage)
        while self._failed[oldest := next(iter(self._failed))].until < now - _FORGET_AFTER:
            del self._failed[oldest]
        if not is_outage:
            message = "%s %s failed. It is tried again in %g s or more."
            log.error(message, self._what, key, pause, exc_info=error)
        elif not (before and before.is_outage):
            log.warning("%s %s waits for the database: %s", self._what, key, error)
