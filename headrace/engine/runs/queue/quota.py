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

_MAX_AGE, _MAX_AGE_WHEN_FULL = 1.0, 0.1
"""Seconds for which a count of a tenant's queued runs is reused."""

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
    LIMIT :limit
) queued
""")


async def count_queued(on: Executor, tenant_id: str, limit: int | None = None) -> int:
    return int((await _QUEUED.all(on, tenant_id=tenant_id, limit=limit))[0][0])


@dataclass(slots=True)
class _QueueCount:
    counted: int = 0
    counted_at: float = -_MAX_AGE
    added: int = 0
    """Runs that this process has queued since the count."""
    in_progress: int = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class QueueQuota:
    """Caches each tenant's count, so a flood costs a few queries a second and no database lock."""

    def __init__(self, platform: Platform) -> None:
        self._platform = platform
        self._counts: defaultdict[str, _QueueCount] = defaultdict(_QueueCount)

    @asynccontextmanager
    async def place(self, tenant_id: str) -> AsyncIterator[None]:
        """Reserve room for the run that the block queues, or raise TooMany."""
        if (limit := self._platform.limits.of(tenant_id).queued) is None:
            yield
            return
        count = self._counts[tenant_id]
        async with count.lock:
            age, seems_full = monotonic() - count.counted_at, count.counted + count.added >= limit
            if age >= _MAX_AGE or (seems_full and (count.added or age >= _MAX_AGE_WHEN_FULL)):
                in_progress = count.in_progress
                count.counted = in_progress + await count_queued(self._platform.db.pool, tenant_id)
                count.added, count.counted_at = 0, monotonic()
            if count.counted + count.added >= limit:
                message = (
                    f"This tenant's quota of {limit:,} queued runs is reached. Nothing started."
                )
                raise TooMany(message, "queue_quota", retry_after=5)
            count.added += 1
            count.in_progress += 1
        try:
            yield
        finally:
            count.in_progress -= 1
