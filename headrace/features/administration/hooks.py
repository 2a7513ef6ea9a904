"""The periodic jobs that measure storage and clean up after deleted Solutions and sent forms."""

from headrace.base.batches import Batch
from headrace.base.database import Sql
from headrace.base.waiting import then_pause
from headrace.engine.runs.engine import Engine, periodic
from headrace.features.administration import deletion, storage

_PAUSE_FACTOR = 9
"""Pausing nine times as long as it works keeps measuring to a tenth of the time."""
_STORAGE = Batch("The measuring of the storage of tenant")
_CLAIM_OLDEST = Sql("""
UPDATE storage_use SET measured_at = clock_now() WHERE tenant_id = (
    SELECT tenant_id FROM storage_use u JOIN quotas q USING (tenant_id)
    WHERE q.storage IS NOT NULL AND measured_at < clock_now() - interval '3 seconds'
    ORDER BY measured_at LIMIT 1 FOR UPDATE OF u SKIP LOCKED)
RETURNING tenant_id
""")
_FIRST_STALE = """
SELECT min(greatest(measured_at, changed_at)) + interval '3 seconds'
FROM storage_use JOIN quotas USING (tenant_id) WHERE storage IS NOT NULL"""
_DELETE_OLD_RECEIPTS = Sql("DELETE FROM form_receipts WHERE expires_at < clock_now()")
_UNMEASURED = Sql("""
SELECT id FROM tenants t LEFT JOIN storage_use u ON u.tenant_id = t.id
WHERE coalesce(measured_at, created_at) < clock_now() - interval '1 day'
""")


@periodic(every=1, due="SELECT min(due_at) FROM erasures")
async def clear_deleted_solutions(engine: Engine) -> None:
    await deletion.erase_deleted_solutions(engine.platform)


@periodic(every=1, due=_FIRST_STALE)
async def measure_storage_under_quota(engine: Engine) -> None:
    platform = engine.platform
    while platform.limits.any_storage() and (row := await _CLAIM_OLDEST.first(platform.db.pool)):
        async with then_pause(_PAUSE_FACTOR):
            await _STORAGE.attempt(row[0], storage.measure, platform, row[0])


@periodic(every=3600)
async def delete_old_receipts(engine: Engine) -> None:
    await _DELETE_OLD_RECEIPTS.all(engine.platform.db.pool)


@periodic(every=3600)
async def measure_storage_daily(engine: Engine) -> None:
    for (tenant_id,) in await _UNMEASURED.all(engine.platform.db.pool):
        async with then_pause(_PAUSE_FACTOR):
            await _STORAGE.attempt(tenant_id, storage.measure, engine.platform, tenant_id)
