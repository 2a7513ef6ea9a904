"""The periodic jobs that measure storage and clean up after deleted Solutions."""

from headrace.base.batches import Batch
from headrace.base.waiting import then_pause
from headrace.engine.runs.engine import Engine
from headrace.engine.runs.periodic import periodic
from headrace.features.administration import deletion, storage

_REST_FACTOR = 9
"""Resting nine times as long as it works keeps measuring to a tenth of the time."""
_STORAGE = Batch("The measuring of the storage of tenant")


@periodic(every=2)
async def clear_deleted_solutions(engine: Engine) -> None:
    while await deletion.erase_next(engine.platform):
        pass


@periodic(every=1)
async def measure_storage_under_quota(engine: Engine) -> None:
    platform = engine.platform
    while platform.limits.any_storage() and (tenant_id := await storage.next_with_quota(platform)):
        async with then_pause(_REST_FACTOR):
            await _STORAGE.attempt(tenant_id, storage.measure, platform, tenant_id)


@periodic(every=3600)
async def measure_storage_daily(engine: Engine) -> None:
    for tenant_id in await storage.unmeasured(engine.platform):
        async with then_pause(_REST_FACTOR):
            await _STORAGE.attempt(tenant_id, storage.measure, engine.platform, tenant_id)
