"""A per-process cache of webhook addresses, which checks each delivery's signature and rate.

A stale entry is harmless: no run is stored for a flow that has changed since it was cached, and
the entry is reloaded before any delivery is refused.
"""

from dataclasses import dataclass

from cachetools import LRUCache

from headrace.base.database import Sql
from headrace.base.errors import NotFound, TooMany, Unauthorized
from headrace.engine.declarations.trigger_config import WebhookScheme
from headrace.engine.flows.versions import Target, Versions
from headrace.tenants.platform import Platform

_HOOK = Sql("""
SELECT deployed_id, stamp, paused, hook_secret FROM flows WHERE hook_address = :address AND enabled
""")


@dataclass(frozen=True, slots=True)
class WebhookAddress:
    address: str
    target: Target
    secret: bytes
    scheme: WebhookScheme

    def accepts(self, headers: dict[str, str], body: bytes, now: float) -> bool:
        return self.scheme.verify(self.secret, headers, body, now)


class WebhookCache:
    def __init__(self, platform: Platform) -> None:
        self._platform, self._versions = platform, platform.service(Versions)
        self._known: LRUCache[str, WebhookAddress] = LRUCache(2000)

    async def find(self, address: str) -> WebhookAddress:
        return self._known.get(address) or await self._load(address)

    async def admit(
        self, hook: WebhookAddress, headers: dict[str, str], body: bytes
    ) -> WebhookAddress:
        """Check the signature, then the rate: unsigned calls use up nobody's allowance."""
        if not hook.accepts(headers, body, self._platform.clock.now()):
            hook = await self.recheck(hook.address, headers, body)
        try:
            rate = hook.scheme.rate_limit
            await self._platform.rates.spend(hook.address, *rate)
        except TooMany:
            fresh = await self.recheck(hook.address, headers, body)
            if fresh.scheme.rate_limit == rate:
                raise
            return await self.admit(fresh, headers, body)
        return hook

    async def recheck(self, address: str, headers: dict[str, str], body: bytes) -> WebhookAddress:
        hook = await self._load(address)
        if not hook.accepts(headers, body, self._platform.clock.now()):
            message = f"The signature is missing or wrong. {hook.scheme.rule}"
            raise Unauthorized(message, "bad_signature")
        return hook

    async def _load(self, address: str) -> WebhookAddress:
        self._known.pop(address, None)
        pool = self._platform.db.pool
        row = await _HOOK.first(pool, address=address) if address.isprintable() else None
        version = row and await self._versions.get(row["deployed_id"])
        if not row or not version or not (scheme := version.trigger.webhook_scheme):
            raise NotFound("No enabled flow has this webhook address.")
        secret = self._platform.cipher.open(row["hook_secret"]).encode()
        target = Target(version, row["stamp"], True, row["paused"])
        hook = WebhookAddress(address, target, secret, scheme)
        self._known[address] = hook
        return hook
