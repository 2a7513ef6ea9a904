"""What every kind of resource has: a list, "used by", and a delete that is refused while in use."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

from sqlmodel import col, select
from typing_extensions import TypedDict

from headrace.base.columns import Resource
from headrace.base.data import Json
from headrace.base.database import Transaction
from headrace.base.errors import Conflict, Invalid
from headrace.engine.declarations.registry import step_types, trigger_types
from headrace.engine.flows.tables import OWNER_SEPARATOR, Flow, FlowLink
from headrace.tenants.scope import R, Scope


class UsedBy(TypedDict):
    kind: str
    slug: str


Used: TypeAlias = tuple[R, list[UsedBy]]


async def with_used_by(scope: Scope, tx: Transaction, found: Sequence[R]) -> list[Used[R]]:
    """Pair each resource with the deployed flows and other resources that refer to it."""
    if not found:
        return []
    kind = found[0].kind()
    users: dict[str, list[UsedBy]] = {resource.slug: [] for resource in found}
    links = select(FlowLink.slug, Flow.slug).join(Flow).where(FlowLink.kind == kind).distinct()
    queries = {"flow": links.where(Flow.solution_id == scope.solution.id)}
    for table in Resource.models():
        if column := table.names.get(kind):
            named = select(getattr(table, column), table.slug)
            queries[table.kind()] = named.where(table.solution_id == scope.solution.id)
    for user, query in queries.items():
        for named_slug, slug in sorted(await tx.orm.exec(query), key=lambda row: row[1]):
            if named_slug in users and (user, slug) != (kind, named_slug):
                owner, _, own_slug = slug.rpartition(OWNER_SEPARATOR)
                users[named_slug].append(UsedBy(kind=owner or user, slug=own_slug))
    return [(resource, users[resource.slug]) for resource in found]


async def list_resources(
    scope: Scope, table: type[R], after: str = "", limit: int | None = None
) -> list[Used[R]]:
    query = scope.select(table).where(table.slug > after).order_by(col(table.slug)).limit(limit)
    async with scope.transaction() as tx:
        return await with_used_by(scope, tx, list(await tx.orm.exec(query)))


async def get_resource(scope: Scope, table: type[R], slug: str) -> Used[R]:
    async with scope.transaction() as tx:
        return (await with_used_by(scope, tx, [await scope.load(tx, table, slug)]))[0]


async def refuse_if_used(scope: Scope, tx: Transaction, resource: Resource) -> None:
    if users := (await with_used_by(scope, tx, [resource]))[0][1]:
        flows = [user["slug"] for user in users if user["kind"] == "flow"]
        others = [f"the {u['kind']} {u['slug']}" for u in users if u["kind"] != "flow"]
        message = (
            f"The {resource.kind()} '{resource.slug}' is used by: {', '.join(flows + others)}."
        )
        raise Conflict(message, "in_use", flows=flows, used_by=users)


@asynccontextmanager
async def deleting(scope: Scope, table: type[R], slug: str) -> AsyncIterator[tuple[Transaction, R]]:
    """Delete a resource after the block, which cleans up what depends on it."""
    async with scope.transaction() as tx:
        resource = await scope.load(tx, table, slug, lock=True)
        await refuse_if_used(scope, tx, resource)
        yield tx, resource
        await tx.orm.delete(resource)


class ResourceShape(TypedDict):
    slug: str
    used_by: list[UsedBy]


@dataclass(frozen=True)
class ResourceService:
    """Reads, lists and deletes one kind of resource, for the API and the pages alike."""

    table: type[Resource]
    serialize: Callable[[Scope, Any], dict[str, Json]]
    """Returns a row's fields other than `slug` and `used_by`."""
    schema: type
    """The TypedDict that describes an item in the OpenAPI document."""
    remove: Callable[[Scope, str], Awaitable[None]] | None = None
    """Replaces the default delete, for a kind that has more to clean up than its row."""

    def _item(self, scope: Scope, used: Used[Any]) -> dict[str, Json]:
        return {"slug": used[0].slug, **self.serialize(scope, used[0]), "used_by": used[1]}

    async def read(self, scope: Scope, slug: str) -> dict[str, Json]:
        return self._item(scope, await get_resource(scope, self.table, slug))

    async def list(
        self, scope: Scope, after: str = "", limit: int | None = None
    ) -> list[dict[str, Json]]:
        found = await list_resources(scope, self.table, after, limit)
        return [self._item(scope, used) for used in found]

    async def delete(self, scope: Scope, slug: str) -> None:
        if self.remove:
            return await self.remove(scope, slug)
        async with deleting(scope, self.table, slug):
            return None


async def choices_of(scope: Scope, kind: str) -> list[dict[str, str]]:
    """List the resources that a config field can refer to, sorted by name."""
    declared = [*step_types().values(), *trigger_types().values()]
    named = {hint.names for each in declared for hint in each.hints.values()} | {"saved query"}
    if not kind or kind not in named:
        kinds = ", ".join(sorted(filter(None, named)))
        raise Invalid(f"No field names a {kind[:80]!r}. The kinds are: {kinds}.", "unknown_kind")
    table = Resource.of_kind(kind)
    query = select(
        table.slug, getattr(table, "name", table.slug), getattr(table, "type", table.slug)
    )
    async with scope.transaction() as tx:
        rows = await tx.orm.exec(query.where(table.solution_id == scope.solution.id))
    found = [{"slug": slug, "name": name or slug, "type": type_} for slug, name, type_ in rows]
    found = [each for each in found if OWNER_SEPARATOR not in each["slug"]]
    return sorted(found, key=lambda each: each["name"].casefold())
