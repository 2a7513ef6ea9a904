"""The failures of flows marked `production`, which a platform admin sees across tenants."""

from typing_extensions import TypedDict

from headrace.base import data
from headrace.base.database import Executor, Sql
from headrace.base.errors import Invalid
from headrace.base.names import is_id, new_id
from headrace.base.times import iso
from headrace.engine.runs.reading import FROM, STATUS
from headrace.engine.runs.record import Run

_INSERT = Sql("""
INSERT INTO production_failures (id, run_id, failed_at, error) VALUES (:id, :run_id, :at, :error)
""")
_LIST = Sql(f"""
SELECT p.id, p.failed_at, p.error, home.* FROM (
    SELECT * FROM production_failures WHERE id < :before ORDER BY id DESC LIMIT :limit
) p, LATERAL (
    SELECT t.slug AS tenant, s.slug AS solution, f.slug AS flow, r.id AS run_id,
           {STATUS} AS status, r.unresolved {FROM}
    JOIN solutions s ON s.id = r.solution_id JOIN tenants t ON t.id = s.tenant_id
    WHERE r.id = p.run_id
) home ORDER BY p.id DESC
""")
_LAST_ID = "ffffffff-ffff-ffff-ffff-ffffffffffff"


class ProductionFailure(TypedDict):
    """`status` and `unresolved` are the run's current values: it may have been retried since."""

    id: str
    failed_at: str
    error: dict[str, str | None] | None
    tenant: str
    solution: str
    flow: str
    run_id: str
    status: str
    unresolved: int


async def record_failure(on: Executor, run: Run) -> None:
    error = run.error and data.encode(run.error)
    await _INSERT.all(on, id=new_id(), run_id=run.id, at=run.ended_at, error=error)


async def list_failures(on: Executor, cursor: str, limit: int) -> list[dict[str, data.Json]]:
    if cursor and not is_id(cursor):
        raise Invalid("The cursor is not one that this list gave out.", "invalid_cursor")
    return [
        dict(row, failed_at=iso(row["failed_at"]), error=row["error"] and data.decode(row["error"]))
        for row in await _LIST.all(on, before=cursor or _LAST_ID, limit=limit)
    ]
