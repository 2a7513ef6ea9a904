"""What depends on a resource: the versions that can still run, and other resources."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from dataclasses import dataclass, field

from cachetools import LRUCache
from sqlmodel import col, select

from headrace.base import data
from headrace.base.columns import Resource
from headrace.base.database import Sql, Transaction
from headrace.engine.declarations.outcomes import RETRIABLE
from headrace.engine.flows.document import Document
from headrace.engine.flows.flow_hooks import Hooks
from headrace.engine.flows.links import Link, links_of, variable_links
from headrace.engine.flows.tables import OWNER_SEPARATOR, FlowVersion
from headrace.tenants.platform import Platform
from headrace.tenants.scope import Scope

# Runs are counted only for flows that have another version than the deployed one.
_LIVE_VERSIONS = Sql("""
WITH published AS (
    SELECT v.id, v.flow_id, f.slug, f.name, v.number, v.id = f.deployed_id AS deployed
    FROM flows f JOIN flow_versions v ON v.flow_id = f.id AND v.number IS NOT NULL
    WHERE f.solution_id = :within
), revised AS (
    SELECT DISTINCT flow_id FROM published WHERE NOT deployed
), counted AS (
    SELECT version_id, count(*) - count(status) AS open, count(status) AS retryable FROM (
        SELECT version_id, status FROM revised JOIN open_runs USING (flow_id) JOIN runs USING (id)
        UNION ALL
        SELECT version_id, status FROM revised JOIN runs USING (flow_id)
        WHERE status <> 'success' AND status = ANY(:retriable::text[])
    ) unfinished GROUP BY version_id
)
SELECT id, slug AS flow, name, number, deployed,
    coalesce(open, 0) AS open_runs, coalesce(retryable, 0) AS retryable_runs
FROM published LEFT JOIN counted ON version_id = id AND NOT deployed
WHERE deployed OR version_id IS NOT NULL ORDER BY slug, deployed DESC, number DESC
""")
_DOCUMENTS_AT_ONCE = 50


@dataclass(frozen=True, slots=True)
class LiveVersion:
    """A published version that can still run: it is deployed, or has open or retryable runs."""

    id: str
    flow: str
    name: str
    number: int
    deployed: bool
    open_runs: int
    retryable_runs: int
    """Neither count is taken for a deployed version."""
    links: tuple[Link, ...] = field(compare=False)

    def dependent(self, links: Iterable[Link] = (), how: str = "") -> "Dependent":
        owner, _, slug = self.flow.rpartition(OWNER_SEPARATOR)
        counts = {"open": self.open_runs, "retryable": self.retryable_runs}
        runs = [f"{n} {state} run{'s' * (n > 1)}" for state, n in counts.items() if n]
        notes = [f"version {self.number}, with {' and '.join(runs)}" if runs else "", how]
        note = "; ".join(filter(None, notes))
        return Dependent(owner or "flow", slug, self.name, note, self, tuple(links))


@dataclass(frozen=True, slots=True)
class Dependent:
    kind: str
    slug: str
    name: str
    note: str = ""
    """How it depends on the resource, unless it is deployed and names it outright."""
    version: LiveVersion | None = None
    """For a flow or an Agent."""
    links: tuple[Link, ...] = field(default=(), compare=False)
    """The places in that version that use the resource."""


implied_links = Hooks[Callable[[Document], Iterable[Link]]]()
"""Finds the resources that a document uses without naming them. Each link says `how`."""
on_find_dependents = Hooks[
    Callable[
        [Scope, Transaction, Sequence[Resource], Sequence[LiveVersion]],
        AsyncIterator[tuple[Resource, Dependent]],
    ]
]()
"""Finds dependents that no link or `Resource.names` shows. The resources are of one kind."""


class _LinkCache(LRUCache[str, tuple[Link, ...]]):
    """The links of each version, which never changes."""

    def __init__(self, platform: Platform) -> None:
        super().__init__(50_000, getsizeof=lambda links: min(len(links) + 1, 1000))


def _all_links(document: Document) -> tuple[Link, ...]:
    implied = (link for hook in implied_links for link in hook(document))
    return (*links_of(document), *variable_links(document), *implied)


async def documents_of(tx: Transaction, ids: Sequence[str]) -> AsyncIterator[tuple[str, Document]]:
    """Yield each version's id and document."""

    def parse(rows: Sequence[tuple[str, bytes]]) -> list[tuple[str, Document]]:
        return [(key, Document.model_validate(data.decode(stored))) for key, stored in rows]

    for start in range(0, len(ids), _DOCUMENTS_AT_ONCE):
        wanted = col(FlowVersion.id).in_(ids[start : start + _DOCUMENTS_AT_ONCE])
        rows = (await tx.orm.exec(select(FlowVersion.id, FlowVersion.document).where(wanted))).all()
        for each in await asyncio.to_thread(parse, rows):
            yield each


async def live_versions(scope: Scope, tx: Transaction) -> list[LiveVersion]:
    rows = await _LIVE_VERSIONS.all(tx, within=scope.solution.id, retriable=RETRIABLE)
    cache = scope.platform.service(_LinkCache)
    links = {row["id"]: cache[row["id"]] for row in rows if row["id"] in cache}
    uncached = [row["id"] for row in rows if row["id"] not in links]
    async for key, document in documents_of(tx, uncached):
        links[key] = cache[key] = await asyncio.to_thread(_all_links, document)
    return [LiveVersion(**row, links=links[row["id"]]) for row in rows if row["id"] in links]


async def dependents_of(
    scope: Scope, tx: Transaction, resources: Sequence[Resource]
) -> dict[str, list[Dependent]]:
    """Find what depends on each of these resources, which are of one kind. The keys are ids."""
    if not resources:
        return {}
    kind, versions = resources[0].kind(), await live_versions(scope, tx)
    id_of = {slug: resource.id for resource in resources for slug in resource.slugs}
    found: dict[str, list[Dependent]] = {resource.id: [] for resource in resources}
    for version in versions:
        links: defaultdict[str, list[Link]] = defaultdict(list)
        for link in version.links:
            if link.kind == kind and link.slug in id_of and (version.deployed or not link.copied):
                links[id_of[link.slug]].append(link)
        for key, own in links.items():
            found[key].append(version.dependent(own, min(link.how for link in own)))
    for table in Resource.models():
        if column := table.names.get(kind):
            named = select(getattr(table, column), table.slug).order_by(table.slug)
            for slug, user in await tx.orm.exec(
                named.where(table.solution_id == scope.solution.id)
            ):
                if slug in id_of:
                    found[id_of[slug]].append(Dependent(table.kind(), user, user))
    for hook in on_find_dependents:
        async for resource, dependent in hook(scope, tx, resources, versions):
            found[resource.id].append(dependent)
    return {
        it.id: [each for each in found[it.id] if (each.kind, each.slug) != (kind, it.slug)]
        for it in resources
    }
