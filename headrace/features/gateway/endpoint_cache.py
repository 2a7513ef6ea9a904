"""Caches endpoints with their deployed flows between calls.

An outdated entry is harmless: no run is stored under an outdated stamp, and the entry is reloaded
before a call is refused.
"""

from dataclasses import dataclass
from typing import TypeAlias

from cachetools import LRUCache

from headrace.base.database import Sql
from headrace.base.errors import Conflict
from headrace.base.names import is_slug
from headrace.engine.flows.versions import Target, Versions
from headrace.features.gateway.definition import Definition
from headrace.features.gateway.endpoints import incompatibility
from headrace.tenants.platform import Platform
from headrace.tenants.scope import Named

Address: TypeAlias = tuple[str, str, str]
"""The slugs of a tenant, a Solution and an endpoint."""

_ENDPOINT = Sql("""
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
    problem: str | None
    """Why its flow cannot serve an endpoint."""

    @property
    def target(self) -> Target:
        if self.deployed is None:
            message = f"The flow '{self.definition.flow}' has not been published."
            raise Conflict(message, "not_published")
        if self.problem:
            raise Conflict(self.problem, "unfit_for_gateway")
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
        row = await _ENDPOINT.first(
            self._platform.db.pool, tenant=tenant, solution=solution, slug=slug
        )
        if row is None:
            return None
        version = await self._versions.get(row["deployed_id"]) if row["deployed_id"] else None
        problem = None
        if version:
            async with self._platform.db.service_transaction() as tx:
                problem = await incompatibility(tx, row["solution_id"], version.graph.document)
        endpoint = self.known[address] = LiveEndpoint(
            row["id"],
            slug,
            row["tenant_id"],
            Named(row["solution_id"], solution, row["name"]),
            Definition.stored(row["definition"]),
            Target(version, row["stamp"], row["enabled"], row["paused"]) if version else None,
            problem,
        )
        return endpoint
