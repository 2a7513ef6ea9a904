"""The resources that Ctrl-K can go to."""

from sqlalchemy import literal, union_all
from sqlmodel import col, select

from headrace.base.columns import Resource
from headrace.base.names import plural_path
from headrace.tenants.scope import Scope

_WITH_A_PAGE = (
    "agent",
    "bot",
    "connection",
    "endpoint",
    "fact base",
    "file store",
    "identity",
    "integration",
    "launchpad",
    "variable",
)
_MOST = 200
"""Of each kind."""


async def resources_of(scope: Scope) -> list[tuple[str, str]]:
    """Each one's slug, with the address of the list that it is in."""
    queries = [
        select(literal(f"{scope.path}/{plural_path(kind)}"), table.slug)
        .where(table.solution_id == scope.solution.id)
        .order_by(col(table.slug))
        .limit(_MOST)
        for kind in _WITH_A_PAGE
        for table in [Resource.of_kind(kind)]
    ]
    async with scope.transaction() as tx:
        rows = await tx.orm.exec(select(*union_all(*queries).subquery().c))
        return [(address, slug) for address, slug in rows]
