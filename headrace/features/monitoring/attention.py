"""The runs that need attention, in all the Solutions that are open to a person."""

from typing_extensions import TypedDict

from headrace.base.database import Sql
from headrace.base.errors import Invalid
from headrace.base.names import is_id
from headrace.base.times import iso
from headrace.features.monitoring.run_filters import LAST_ID
from headrace.tenants.access import scopes_of
from headrace.tenants.platform import Platform
from headrace.tenants.scope import Person

_UNRESOLVED = Sql("""
SELECT r.id, r.solution_id, f.name AS flow, title, unresolved, ended_at
FROM runs r JOIN flows f ON f.id = r.flow_id
WHERE r.id = ANY(ARRAY(
    SELECT id FROM (SELECT id FROM runs
                    WHERE solution_id = ANY(:solutions::uuid[]) AND unresolved > 0 OFFSET 0) found
    WHERE id < :before ORDER BY id DESC LIMIT :most))
ORDER BY r.id DESC
""")


class UnresolvedRun(TypedDict):
    """`tenant`, `solution` and `flow` are names."""

    id: str
    tenant: str
    solution: str
    flow: str
    title: str | None
    unresolved: int
    ended_at: str | None
    url: str


async def across_tenants(
    platform: Platform, person: Person, before: str, limit: int
) -> list[UnresolvedRun]:
    """Newest first."""
    if before and not is_id(before):
        raise Invalid("The cursor is not one that this list gave out.", "invalid_cursor")
    scopes = {scope.solution.id: scope for scope in await scopes_of(platform, person)}
    rows = await _UNRESOLVED.all(
        platform.db.pool, solutions=list(scopes), before=before or LAST_ID, most=limit
    )
    return [
        UnresolvedRun(
            id=row["id"],
            tenant=(scope := scopes[row["solution_id"]]).tenant.name,
            solution=scope.solution.name,
            flow=row["flow"],
            title=row["title"],
            unresolved=row["unresolved"],
            ended_at=row["ended_at"] and iso(row["ended_at"]),
            url=f"{platform.base_url}{scope.path}/runs/{row['id']}",
        )
        for row in rows
    ]
