"""Each process's cache of all quotas, refreshed once a second, so that runs need no query."""

from decimal import Decimal
from typing import NamedTuple

from headrace.base.database import Executor, Sql

# The overlap covers a change that committed some time after it was dated.
_CHANGED = Sql("""
SELECT tenant_id, executing, queued, storage, ai_spend, storage_full FROM quotas
WHERE changed_at > :since::timestamptz - interval '1 minute'
""")


class Limits(NamedTuple):
    """A tenant's quotas. None means unlimited."""

    executing: int | None = None
    queued: int | None = None
    storage: int | None = None
    """In bytes."""
    ai_spend: Decimal | None = None
    """In dollars, for each calendar month in UTC."""
    storage_full: bool = False


_NONE = Limits()


class QuotaCache:
    def __init__(self) -> None:
        self._by_tenant: dict[str, Limits] = {}
        self._since = 0.0

    def of(self, tenant_id: str) -> Limits:
        return self._by_tenant.get(tenant_id, _NONE)

    def any_storage(self) -> bool:
        return any(limits.storage for limits in self._by_tenant.values())

    async def refresh(self, on: Executor, now: float) -> None:
        for tenant_id, *limits in await _CHANGED.all(on, since=self._since):
            self._by_tenant[tenant_id] = Limits(*limits)
        self._since = now
