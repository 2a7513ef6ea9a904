"""Endpoints as calls meet them.

One is remembered between calls. That is safe because no run is stored under an outdated stamp,
and nothing is refused without a fresh look.
"""

from dataclasses import dataclass
from typing import TypeAlias

from cachetools import LRUCache

from headrace.base.database import Sql
from headrace.base.errors import Conflict
from headrace.base.names import is_slug
from headrace.engine.flows.versions import Target, Versions
from headrace.features.gateway.definition import Definition
from headrace.features.gateway.flow_checks import why_unfit
from headrace.tenants.platform import Platform
from headrace.tenants.scope import Named

Address: TypeAlias = tuple[str, str, str]
"""The slugs of a tenant, a Solution and an endpoint."""

_DOOR = Sql("""
SELECT e.id, e.definition, s.tenant_id, s.id AS solution_id, s.name, f.deployed_id, f.stamp,
       f.enabled, f.paused
FROM tenants t JOIN solutions s ON s.tenant_id = t.id JOIN endpoints e ON e.solution_id = s.id
JOIN flows f ON f.id = e.flow_id
WHERE t.slug = :tenant AND s.slug = :solution AND e.slug = :slug
""")


@dataclass(frozen=True, slots=True)
class LiveEndpoint:
    id: str
    slug: str
    tenant_id: str
    solution: Named
    definition: Definition
    deployed: Target | None
    unfit: str | None
    """Why its flow cannot stand behind an endpoint."""

    @property
    def target(self) -> Target:
        if self.deployed is None:
            message = f"The flow '{self.definition.flow}' has not been published."
            raise Conflict(message, "not_published")
        if self.unfit:
            raise Conflict(self.unfit, "unfit_for_gateway")
        return self.deployed


class EndpointCache:
    def __init__(self, platform: Platform) -> None:
        self._platform, self._versions = platform, platform.service(Versions)
        self.known: LRUCache[Address, LiveEndpoint] = LRUCache(2000)

    async def load(self, address: Address) -> LiveEndpoint | None:
        self.known.pop(address, None)
        if not all(map(is_slug, address)):
            return None
        tenant, solution, slug = address
        row = await _DOOR.first(self._platform.db.pool, tenant=tenant, solution=solution, slug=slug)
        if row is None:
            return None
        version = await self._versions.get(row["deployed_id"]) if row["deployed_id"] else None
        unfit = None
        if version:
            async with self._platform.db.service_transaction() as tx:
                unfit = await why_unfit(tx, row["solution_id"], version.graph.document)
        door = self.known[address] = LiveEndpoint(
            row["id"],
            slug,
            row["tenant_id"],
            Named(row["solution_id"], solution, row["name"]),
            Definition.stored(row["definition"]),
            Target(version, row["stamp"], row["enabled"], row["paused"]) if version else None,
            unfit,
        )
        return door
