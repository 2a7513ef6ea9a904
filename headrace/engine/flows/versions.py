"""Versions as runs use them: compiled once in each process, and cached."""

from dataclasses import dataclass
from typing import Any

from cachetools import LRUCache

from headrace.base import data
from headrace.base.data import Json
from headrace.base.database import Sql
from headrace.base.errors import Conflict, NotFound
from headrace.base.names import is_slug
from headrace.engine.flows.document import Document
from headrace.engine.flows.graph import Graph
from headrace.engine.flows.tables import OWNER_SEPARATOR
from headrace.tenants.access import tenant_of
from headrace.tenants.platform import Platform
from headrace.tenants.scope import Named, Scope
from headrace.tenants.variables.store import values_of

_VERSION = Sql("""
SELECT v.number, v.document, f.id AS flow_id, f.slug AS flow, s.id, s.slug, s.name,
       t.id AS tenant_id, t.slug AS tenant_slug, t.name AS tenant_name
FROM flow_versions v
JOIN flows f ON f.id = v.flow_id
JOIN solutions s ON s.id = f.solution_id
JOIN tenants t ON t.id = s.tenant_id
WHERE v.id = :id
""")
_DEPLOYED = Sql("""
SELECT deployed_id, stamp, enabled, paused FROM flows
WHERE solution_id = :solution_id AND slug = :slug
""")


@dataclass(frozen=True, slots=True)
class Version:
    id: str
    number: int | None
    """None for a draft under test."""
    flow_id: str
    flow: str
    scope: Scope
    graph: Graph
    trigger: Any


@dataclass(frozen=True, slots=True)
class Target:
    """The version that a new run would use, and the flow's switches as of its `stamp`."""

    version: Version
    stamp: int | None
    """None if no later change to the flow matters."""
    enabled: bool
    paused: bool


class Versions:
    def __init__(self, platform: Platform) -> None:
        self._platform = platform
        self._compiled: LRUCache[str, Version] = LRUCache(
            20_000, getsizeof=lambda version: len(version.graph.nodes) + 5
        )
        self._variables: LRUCache[tuple[str, int], dict[str, Json]] = LRUCache(
            32 << 20, getsizeof=lambda values: data.weigh(values) + 500
        )

    async def variables(self, target: Target) -> dict[str, Json]:
        """Return the Solution's Variables, cached until the flow's stamp changes."""
        if target.stamp is None:
            return await values_of(target.version.scope)
        key = target.version.flow_id, target.stamp
        if (values := self._variables.get(key)) is None:
            values = self._variables[key] = await values_of(target.version.scope)
        return values

    async def get(self, version_id: str) -> Version:
        if version := self._compiled.get(version_id):
            return version
        row = await _VERSION.first(self._platform.db.pool, id=version_id)
        if row is None:
            raise NotFound("The flow has been deleted.")
        document = Document.model_validate(data.decode(row["document"]))
        solution = Named(row["id"], row["slug"], row["name"])
        version = self._compiled[version_id] = Version(
            version_id,
            row["number"],
            row["flow_id"],
            row["flow"],
            Scope(self._platform, tenant_of(row), "operator", solution),
            Graph(document),
            document.trigger_config(),
        )
        return version

    async def deployed(self, scope: Scope, slug: str) -> Target:
        pool, within = self._platform.db.pool, scope.solution.id
        named = all(map(is_slug, slug.split(OWNER_SEPARATOR, 1)))
        row = await _DEPLOYED.first(pool, solution_id=within, slug=slug) if named else None
        if row is None:
            raise NotFound(f"There is no flow {slug[:80]!r} in this Solution.")
        if row["deployed_id"] is None:
            raise Conflict(f"The flow '{slug}' has not been published.", "not_published")
        return Target(await self.get(row["deployed_id"]), *row[1:])

    async def like(self, version: Version) -> Target:
        """A rerun or child uses the deployed version, unless this one is a test."""
        if version.number is None:
            return Target(version, None, True, False)
        return await self.deployed(version.scope, version.flow)
