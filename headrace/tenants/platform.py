"""What one process shares between all tenants."""

from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple, TypeVar

from headrace.base.cipher import Cipher
from headrace.base.database import Clock, Database, Executor, Sql
from headrace.base.memory import MemoryBudget
from headrace.base.network import Network, Outbound
from headrace.base.rate_limits import RateLimiter

Service = TypeVar("Service")


# The overlap covers a change that committed some time after it was dated.
_CHANGED = Sql("""
SELECT tenant_id, executing, queued, storage, ai_spend, storage_full, hosts, server_hosts
FROM quotas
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
    hosts: Sequence[str] = ()
    """The private hosts that the platform admin has granted it."""
    server_hosts: bool | None = None
    """Whether `HEADRACE_ALLOW_HOSTS` applies to it. None until this process has read its row."""


_NONE = Limits()


class QuotaCache:
    """Every tenant's quotas, refreshed once a second, so that runs need no query."""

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


@dataclass(slots=True)
class Platform:
    db: Database
    clock: Clock
    cipher: Cipher
    network: Network
    rates: RateLimiter
    base_url: str
    open_sign_up: bool = False
    limits: QuotaCache = field(default_factory=QuotaCache)
    memory: MemoryBudget = field(default_factory=MemoryBudget)
    _services: dict[type, Any] = field(default_factory=dict)
    _cleanup: AsyncExitStack = field(default_factory=AsyncExitStack)

    def network_of(self, tenant_id: str) -> Outbound:
        """A tenant that is too new to be known may have signed itself up, if anyone can."""
        limits = self.limits.of(tenant_id)
        trusted = not self.open_sign_up if limits.server_hosts is None else limits.server_hosts
        return self.network.outbound(tuple(limits.hosts), trusted)

    def service(self, kind: type[Service]) -> Service:
        """Return this process's one instance of a class, such as a cache or a pool.

        Unless one was provided at start-up, it is created on first use as `kind(platform)`.
        """
        try:
            service: Service = self._services[kind]
        except KeyError:
            create: Callable[..., Service] = kind
            self.provide(service := create(self))
        return service

    def provide(self, service: object) -> None:
        """Register a service. If it has an `aclose` method, that is awaited at shutdown."""
        self._services[type(service)] = service
        if close := getattr(service, "aclose", None):
            self._cleanup.push_async_callback(close)

    async def aclose(self) -> None:
        await self._cleanup.aclose()
