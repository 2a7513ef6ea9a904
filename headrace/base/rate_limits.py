"""Rate limits that hold across processes."""

import asyncio
import math
from dataclasses import dataclass, field

from cachetools import LRUCache

from headrace.base.database import Clock, Database, Sql
from headrace.base.errors import TooMany

_RESERVE = Sql("""
INSERT INTO rate_windows AS w (key, used, ends_at)
VALUES (:key, :share, clock_now() + make_interval(secs => :per))
ON CONFLICT (key) DO UPDATE SET
    used = CASE WHEN w.ends_at <= clock_now() THEN :share
                WHEN w.used >= :calls THEN :calls + :share ELSE w.used + :share END,
    ends_at = CASE WHEN w.ends_at <= clock_now() THEN excluded.ends_at ELSE w.ends_at END
RETURNING used, ends_at
""")
_RESET = Sql("DELETE FROM rate_windows WHERE key = ANY(:keys)")
_SWEEP = Sql("DELETE FROM rate_windows WHERE ends_at < clock_now()")


@dataclass(slots=True)
class _Allowance:
    left: int = 0
    until: float = 0
    refused_until: float = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class RateLimiter:
    """Fixed windows. A process reserves 1% of a window's calls at a time, so most cost no query."""

    def __init__(self, db: Database, clock: Clock) -> None:
        self._db, self._clock = db, clock
        self._allowances: LRUCache[str, _Allowance] = LRUCache(10_000)

    async def spend(self, name: str, calls: int, per: float) -> None:
        """Count one call, or raise TooMany."""
        key = f"{name}/{calls}/{per}"
        share = self._allowances.get(key) or self._allowances.setdefault(key, _Allowance())
        if not self._has_calls_left(share):
            async with share.lock:
                if not self._has_calls_left(share):
                    await self._refill(share, key, calls, per)
        share.left -= 1

    async def reset(self, name: str, calls: int, per: float) -> None:
        key = f"{name}/{calls}/{per}"
        self._allowances.pop(key, None)
        await _RESET.all(self._db.pool, keys=[key])

    async def sweep(self) -> None:
        await _SWEEP.all(self._db.pool)

    def _has_calls_left(self, share: _Allowance) -> bool:
        return share.left > 0 and self._clock.now() < share.until

    async def _refill(self, share: _Allowance, key: str, calls: int, per: float) -> None:
        if self._clock.now() >= share.refused_until:
            size = max(1, calls // 100)
            (row,) = await _RESERVE.all(self._db.pool, key=key, share=size, calls=calls, per=per)
            share.left, share.until = min(size, calls - (row["used"] - size)), row["ends_at"]
            if share.left > 0:
                return
            share.refused_until = min(share.until, self._clock.now() + 1)
        wait = max(1, math.ceil(share.until - self._clock.now()))
        message = f"The limit is {calls:,} in {per:g} s. Try again in {wait} s."
        raise TooMany(message, retry_after=wait)
