"""Retention, the measuring of storage, and the clearing of what has been deleted."""

from headrace.base.pacing import resting
from headrace.engine.duties import duty
from headrace.engine.runtime import Engine
from headrace.engine.tenancy import deletion, retention, storage
from headrace.tenants.batches import Batch

_REST = 9
"""Measuring takes a tenth of the time at most."""
_RETENTION = Batch("The deletion of old runs of Solution")
_STORAGE = Batch("The measuring of the storage of tenant")


@duty(every=600)
async def prune_old_runs(engine: Engine) -> None:
    for solution_id in await retention.overdue(engine.platform):
        await _RETENTION.attempt(solution_id, retention.prune, engine.platform, solution_id)


@duty(every=2)
async def apply_new_retentions(engine: Engine) -> None:
    for solution_id in await retention.just_changed(engine.platform):
        await _RETENTION.attempt(solution_id, retention.prune, engine.platform, solution_id)


@duty(every=2)
async def clear_deleted_solutions(engine: Engine) -> None:
    while await deletion.erase_next(engine.platform):
        pass


@duty(every=1)
async def measure_storage_under_quota(engine: Engine) -> None:
    platform = engine.platform
    while platform.limits.any_storage() and (tenant_id := await storage.next_with_quota(platform)):
        async with resting(_REST):
            await _STORAGE.attempt(tenant_id, storage.measure, platform, tenant_id)


@duty(every=3600)
async def measure_storage_daily(engine: Engine) -> None:
    for tenant_id in await storage.unmeasured(engine.platform):
        async with resting(_REST):
            await _STORAGE.attempt(tenant_id, storage.measure, engine.platform, tenant_id)
