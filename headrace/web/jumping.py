"""The resources that Ctrl-K can go to."""

from sqlalchemy import literal, union_all
from sqlmodel import col, select

from headrace.tenants.columns import Resource
from headrace.tenants.scope import Scope

_WITH_A_PAGE = {
    "agent": "agents",
    "bot": "bots",
    "connection": "connections",
    "endpoint": "endpoints",
    "fact base": "fact-bases",
    "file store": "file-stores",
    "identity": "identities",
    "integration": "integrations",
    "launchpad": "launchpads",
    "variable": "variables",
}
_MOST = 200
"""Of each kind."""


async def resources_of(scope: Scope) -> list[tuple[str, str]]:
    """Each one's slug, with the address of the list that it is in."""
    queries = [
        select(literal(f"{scope.path}/{path}"), table.slug)
        .where(table.solution_id == scope.solution.id)
        .order_by(col(table.slug))
        .limit(_MOST)
        for kind, path in _WITH_A_PAGE.items()
        for table in [Resource.of_kind(kind)]
    ]
    async with scope.session() as session:
        rows = await (await session.connection()).execute(union_all(*queries))
        return [(address, slug) for address, slug in rows]
