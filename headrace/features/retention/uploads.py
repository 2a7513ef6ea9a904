"""Deletes the uploads that no run holds any more.

A run holds the uploads in its payload and in the answers that it got. Payloads are searched here,
in the background, so a rerun, a child and an event's run all count, and starting one costs nothing.
"""

from contextlib import suppress

from headrace.base.database import Row, Sql
from headrace.base.errors import NotFound
from headrace.base.names import first_id_at
from headrace.features.files.stores import open_store
from headrace.features.files.tables import FileStore
from headrace.features.monitoring.run_queries import newest_of
from headrace.features.retention.pruner import DEFAULT_DAYS
from headrace.features.retention.turns import turn_to_delete
from headrace.tenants.access import tenant_of
from headrace.tenants.platform import Platform
from headrace.tenants.scope import Named, Scope

_BATCH = 500
_RECENT_SECONDS = 3600
"""A run is stored a little after it gets its id, so the newest are searched again next time."""

_EXPIRED = f"""
FROM uploads u JOIN file_stores s ON s.id = u.store_id LEFT JOIN retentions USING (solution_id)
WHERE uploaded_at < clock_now() - make_interval(days => coalesce(days, {DEFAULT_DAYS}))
    AND NOT EXISTS (SELECT FROM upload_holders WHERE folder = u.folder)
"""
_STORES = Sql(f"""
SELECT f.slug AS store, s.id, s.slug, s.name,
       t.id AS tenant_id, t.slug AS tenant_slug, t.name AS tenant_name
FROM file_stores f JOIN solutions s ON s.id = f.solution_id JOIN tenants t ON t.id = s.tenant_id
WHERE f.id IN (SELECT store_id {_EXPIRED})
""")
_PATHS = Sql(f"SELECT path {_EXPIRED} AND store_id = :store_id")
_FORGET = Sql(f"""
DELETE FROM uploads WHERE store_id = :store_id AND path = :path
    AND EXISTS (SELECT {_EXPIRED} AND store_id = :store_id AND path = :path)
RETURNING path
""")
_SCANNED = Sql("SELECT after_id FROM upload_scans WHERE solution_id = :within")
# A debounced run's payload is replaced for as long as it is settling.
_FIRST_UNSETTLED = Sql("""
SELECT least(:recent::uuid, (
    SELECT o.id FROM flows f JOIN open_runs o ON o.flow_id = f.id
    WHERE f.solution_id = :within AND o.state = 'settling' ORDER BY o.id LIMIT 1))
""")
_SET_SCANNED = Sql("""
INSERT INTO upload_scans VALUES (:within, :id)
ON CONFLICT (solution_id) DO UPDATE SET after_id = excluded.after_id
""")
_SCAN = Sql(f"""
WITH batch AS MATERIALIZED (
    SELECT id FROM runs WHERE id >= :after AND {newest_of("solution_id", ":within", _BATCH, "ASC")}
), with_files AS MATERIALIZED (
    SELECT id, payload FROM runs
    WHERE id = ANY(ARRAY(TABLE batch)) AND position('"signature"' IN payload) > 0 FOR KEY SHARE
), held AS (
    INSERT INTO upload_holders SELECT DISTINCT id, found[1]
    FROM with_files, regexp_matches(encode(payload, 'escape'), '"([0-9a-f]{{20}})/', 'g') found
    WHERE EXISTS (SELECT FROM uploads WHERE folder = found[1])
    ON CONFLICT DO NOTHING
)
SELECT id FROM batch ORDER BY id OFFSET {_BATCH - 1}
""")


async def _record_holders(platform: Platform, tenant_id: str, within: str) -> None:
    """Search the payloads of the runs that have come since the last time."""
    pool, recent = platform.db.pool, first_id_at(platform.clock.now() - _RECENT_SECONDS)
    ((unsettled,),) = await _FIRST_UNSETTLED.all(pool, within=within, recent=recent)
    scanned = await _SCANNED.first(pool, within=within)
    after = scanned[0] if scanned else first_id_at(0)
    while after:
        async with turn_to_delete(platform, tenant_id):
            last = await _SCAN.first(pool, within=within, after=after)
        after = last and last[0]
    await _SET_SCANNED.all(pool, within=within, id=unsettled)


async def stores_with_expired_uploads(platform: Platform) -> list[Row]:
    return await _STORES.all(platform.db.pool)


async def delete_expired_uploads(platform: Platform, found: Row) -> None:
    """Delete the uploads that are older than their Solution's retention and that no run holds.

    They are chosen before the search, since a run may be rerun and then deleted during it."""
    solution = Named(found["id"], found["slug"], found["name"])
    scope = Scope(platform, tenant_of(found), "operator", solution)
    row = await scope.read(FileStore, found["store"])
    expired = await _PATHS.all(platform.db.pool, store_id=row.id)
    await _record_holders(platform, scope.tenant.id, solution.id)
    async with open_store(scope, row) as store:
        for (path,) in expired:
            async with platform.db.transaction() as tx:
                if await _FORGET.all(tx, store_id=row.id, path=path):
                    with suppress(NotFound):
                        await store.delete(path)
