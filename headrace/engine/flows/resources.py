"""What every kind of resource has: a list, "used by", and a delete that is refused while in use."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, NotRequired, TypeAlias

from sqlmodel import col, select
from typing_extensions import TypedDict

from headrace.base.columns import Renamable, Resource
from headrace.base.data import Json
from headrace.base.database import Transaction
from headrace.base.errors import Invalid
from headrace.engine.declarations.registry import step_types, trigger_types
from headrace.engine.flows.breaks import Break, UsedBy, in_use, refuse_breaks, serialize_dependents
from headrace.engine.flows.dependencies import dependents_of
from headrace.engine.flows.tables import OWNER_SEPARATOR
from headrace.tenants.scope import R, Scope

Used: TypeAlias = tuple[R, list[UsedBy]]


async def with_used_by(scope: Scope, tx: Transaction, found: Sequence[R]) -> list[Used[R]]:
    """Pair each resource with what depends on it."""
    dependents = await dependents_of(scope, tx, found)
    return [(resource, serialize_dependents(dependents[resource.id])) for resource in found]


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
    """Refuse to delete a resource that something depends on. The caller can force it, unless a
    deployed version or another resource names it outright."""
    dependents = (await dependents_of(scope, tx, [resource]))[resource.id]
    subject = f"The {resource.kind()} '{resource.slug}'"
    if direct := [each for each in dependents if not each.note]:
        names = [
            each.slug if each.kind == "flow" else f"the {each.kind} {each.slug}" for each in direct
        ]
        raise in_use(f"{subject} is used by: {', '.join(names)}.", direct)
    refuse_breaks(scope, (Break(each, f"{subject} would be gone.") for each in dependents))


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
    former_slugs: NotRequired[list[str]]
    """For a kind that can be renamed: the slugs that it still answers to."""


@dataclass(frozen=True)
class ResourceService:
    """Reads, lists and deletes one kind of resource, for the API and the pages alike."""

    table: type[Resource]
    serialize: Callable[[Scope, Any], dict[str, Json]]
    """Returns a row's fields other than those of ResourceShape."""
    schema: type
    """The TypedDict that describes an item in the OpenAPI document."""
    remove: Callable[[Scope, str], Awaitable[None]] | None = None
    """Replaces the default delete, for a kind that has more to clean up than its row."""

    def _item(self, scope: Scope, used: Used[Any]) -> dict[str, Json]:
        row, used_by = used
        former = {"former_slugs": row.former_names} if isinstance(row, Renamable) else {}
        return {"slug": row.slug, **self.serialize(scope, row), "used_by": used_by, **former}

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
