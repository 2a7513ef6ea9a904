"""What one process shares between all tenants."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import Any, TypeVar

from headrace.base.cipher import Cipher
from headrace.base.database import Clock, Database
from headrace.base.network import Network
from headrace.base.rate_limits import RateLimiter
from headrace.tenants.quota_cache import QuotaCache

Service = TypeVar("Service")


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
    _services: dict[type, Any] = field(default_factory=dict)
    _cleanup: AsyncExitStack = field(default_factory=AsyncExitStack)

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
