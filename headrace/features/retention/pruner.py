"""Deletes the runs that ended before their Solution's retention period began."""

from functools import cache

from headrace.base.database import Sql
from headrace.base.names import first_id_at
from headrace.features.analytics.roll_ups import DAY, HOUR
from headrace.features.monitoring.run_queries import newest_of
from headrace.features.retention.ownership import parts_of_runs
from headrace.features.retention.turns import turn_to_delete
from headrace.tenants import audit
from headrace.tenants.platform import Platform
from headrace.tenants.scope import Scope

DEFAULT_DAYS, MAX_DAYS = 30, 3650
BATCH = 200

_DAYS = Sql("SELECT days FROM retentions WHERE solution_id = :solution_id")
_SET_DAYS = Sql("""
INSERT INTO retentions (solution_id, days, changed) VALUES (:solution_id, :days, true)
ON CONFLICT (solution_id) DO UPDATE SET days = :days, changed = true
""")
_OLD_RUNS = Sql(f"""
SELECT id FROM runs WHERE id > :after AND id < :before
AND {newest_of("solution_id", ":solution_id", BATCH, "ASC")}
""")
# A Retry of a parent reads its children, and resolving a child's write lets its parent go on.
_EXPIRED = """
unresolved_runs (id) AS (
    SELECT parent_id FROM runs WHERE solution_id = :solution_id AND unresolved > 0
    UNION SELECT parent_id FROM runs JOIN unresolved_runs USING (id)
), chosen AS MATERIALIZED (
    SELECT id FROM runs r
    WHERE id = ANY(:ids::uuid[]) AND status IS NOT NULL AND unresolved = 0 AND ended_at < :cutoff
      AND NOT EXISTS (SELECT FROM unresolved_runs WHERE id = r.id)
      AND NOT EXISTS (SELECT FROM runs WHERE id = r.parent_id OFFSET 0)
      AND NOT EXISTS (SELECT FROM runs WHERE parent_id = r.id AND status IS NULL OFFSET 0)
      AND NOT EXISTS (SELECT FROM aftermaths WHERE run_id = r.id OFFSET 0)
      AND NOT EXISTS (SELECT FROM file_moves WHERE run_id = r.id AND due_at IS NOT NULL OFFSET 0)
    FOR UPDATE SKIP LOCKED
)"""
_DELETE_EMPTY_SPANS = Sql(f"""
DELETE FROM run_spans s WHERE solution_id = :solution_id AND hour < :hour AND NOT EXISTS (
    SELECT FROM runs WHERE id BETWEEN s.first_id AND s.last_id
    AND {newest_of("flow_id", "s.flow_id", 1)} OFFSET 0)
""")


@cache
def deleting_runs(chosen: str) -> Sql:
    """Build a statement that deletes the runs of the CTE `chosen`, and all their dependent rows."""
    ids = "= ANY(ARRAY(TABLE chosen))"
    deletes = ", ".join(
        f"{column.table.name}_gone AS (DELETE FROM {column.table.name} WHERE {column.name} {ids})"
        for column in parts_of_runs()
    )
    return Sql(f"WITH RECURSIVE {chosen}, {deletes} DELETE FROM runs WHERE id {ids} RETURNING id")


async def days_of(platform: Platform, solution_id: str) -> int:
    row = await _DAYS.first(platform.db.pool, solution_id=solution_id)
    return row[0] if row else DEFAULT_DAYS


async def set_days(scope: Scope, days: int) -> None:
    async with scope.transaction() as tx:
        await _SET_DAYS.all(tx, solution_id=scope.solution.id, days=days)
    await audit.record(scope, "set_retention", days=days)


async def prune(platform: Platform, tenant_id: str, solution_id: str) -> None:
    """Delete a Solution's expired runs, oldest first. The setting is read again for each batch, so
    lengthening it stops the work."""
    pool, after, params = platform.db.pool, first_id_at(0), {"solution_id": solution_id}
    while True:
        async with turn_to_delete(platform, tenant_id):
            cutoff = platform.clock.now() - await days_of(platform, solution_id) * DAY
            old = await _OLD_RUNS.all(pool, after=after, before=first_id_at(cutoff), **params)
            if not (ids := [row[0] for row in old]):
                break
            # A child is deleted only after its parent, which may be in the same batch.
            while await deleting_runs(_EXPIRED).all(pool, ids=ids, cutoff=cutoff, **params):
                pass
            after = ids[-1]
    await _DELETE_EMPTY_SPANS.all(pool, hour=int(cutoff // HOUR), **params)
