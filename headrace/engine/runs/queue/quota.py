"""Enforces a tenant's quota on queued runs."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from time import monotonic

from headrace.base.database import Executor, Sql
from headrace.base.errors import TooMany
from headrace.tenants.platform import Platform

_FRESH, _FRESH_WHEN_FULL = 1.0, 0.1
"""For how many seconds a count of a queue is relied on."""

_OF_FLOWS = (
    "SELECT FROM own, LATERAL (SELECT FROM open_runs WHERE flow_id = own.id AND {} OFFSET 0) o"
)
_QUEUED = Sql(f"""
WITH own AS (
    SELECT f.id FROM solutions s JOIN flows f ON f.solution_id = s.id WHERE s.tenant_id = :tenant_id
)
SELECT count(*) FROM (
    SELECT FROM open_runs WHERE state = 'ready' AND tenant_id = :tenant_id
    UNION ALL {_OF_FLOWS.format("state = 'held'")}
    UNION ALL {_OF_FLOWS.format("state = 'blocked'")}
    UNION ALL {_OF_FLOWS.format("key IS NOT NULL AND state <> 'blocked' AND state = 'settling'")}
    LIMIT :most
) queued
""")


async def count_queued(on: Executor, tenant_id: str, most: int | None = None) -> int:
    return int((await _QUEUED.all(on, tenant_id=tenant_id, most=most))[0][0])


@dataclass(slots=True)
class _Line:
    counted: int = 0
    counted_at: float = -_FRESH
    added: int = 0
    """By this process, and not in `counted`."""
    entering: int = 0
    counting: asyncio.Lock = field(default_factory=asyncio.Lock)


class QueueQuota:
    """Keeps to the quota on runs queued. A flood costs a few counts a second, and no lock."""

    def __init__(self, platform: Platform) -> None:
        self._platform = platform
        self._lines: defaultdict[str, _Line] = defaultdict(_Line)

    @asynccontextmanager
    async def place(self, tenant_id: str) -> AsyncIterator[None]:
        """For a block that queues a run whose caller can be refused."""
        if (most := self._platform.limits.of(tenant_id).queued) is None:
            yield
            return
        line = self._lines[tenant_id]
        async with line.counting:
            age, seems_full = monotonic() - line.counted_at, line.counted + line.added >= most
            if age >= _FRESH or (seems_full and (line.added or age >= _FRESH_WHEN_FULL)):
                entering = line.entering
                line.counted = entering + await count_queued(self._platform.db.pool, tenant_id)
                line.added, line.counted_at = 0, monotonic()
            if line.counted + line.added >= most:
                message = (
                    f"This tenant's quota of {most:,} queued runs is reached. Nothing started."
                )
                raise TooMany(message, "queue_quota", retry_after=5)
            line.added += 1
            line.entering += 1
        try:
            yield
        finally:
            line.entering -= 1
