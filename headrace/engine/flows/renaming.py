"""Renaming a resource. It goes on answering to its former names, so that no version, run, draft or
program that uses one has to change."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from sqlmodel import col, update

from headrace.base.columns import Renamable, Resource, last_part
from headrace.base.database import Transaction
from headrace.base.errors import NotFound
from headrace.engine.flows.breaks import saving
from headrace.engine.flows.flow_hooks import Hooks
from headrace.tenants.scope import Scope

on_rename = Hooks[Callable[[Scope, Transaction, Renamable], Awaitable[None]]]()
"""Called once a resource has gained or lost a name. It may raise a Refusal to undo that."""


@asynccontextmanager
async def _changing_names(
    scope: Scope, table: type[Renamable], slug: str
) -> AsyncIterator[tuple[Transaction, Renamable]]:
    async with saving(scope, table, slug) as joined, joined.transaction() as tx:
        row = await scope.load(tx, table, slug)
        yield tx, row
        for hook in on_rename:
            await hook(joined, tx, row)


async def rename(scope: Scope, table: type[Renamable], slug: str, name: str) -> Renamable:
    async with _changing_names(scope, table, slug) as (tx, row):
        new_slug = row.slug.removesuffix(last_part(row.slug)) + table.checked_name(name)
        if (other := await scope.find(tx, table, new_slug)) and other.id != row.id:
            raise other.name_taken(name, "one called")
        row.former_slugs = [each for each in row.slugs if each != new_slug]
        row.slug = new_slug
        for user in Resource.models():
            if column := user.names.get(table.kind()):
                stale = col(getattr(user, column)).in_(row.former_slugs)
                own = col(user.solution_id) == row.solution_id
                await tx.orm.exec(update(user).where(own, stale).values({column: new_slug}))
    return row


async def release_name(scope: Scope, table: type[Renamable], slug: str, name: str) -> Renamable:
    """Stop answering to a former name, which another resource may then take."""
    async with _changing_names(scope, table, slug) as (_, row):
        if name not in row.former_names:
            raise NotFound(f"The {table.kind()} '{row.slug}' has no former name {name[:80]!r}.")
        row.former_slugs = [each for each in row.former_slugs if last_part(each) != name]
    return row
