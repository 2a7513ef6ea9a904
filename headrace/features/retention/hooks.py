"""The periodic jobs that apply retention."""

from headrace.base.batches import Batch
from headrace.engine.runs.engine import Engine
from headrace.engine.runs.periodic import periodic
from headrace.features.retention import pruner

_RETENTION = Batch("The deletion of old runs of Solution")


@periodic(every=600)
async def prune_old_runs(engine: Engine) -> None:
    for solution_id in await pruner.overdue(engine.platform):
        await _RETENTION.attempt(solution_id, pruner.prune, engine.platform, solution_id)


@periodic(every=2)
async def apply_new_retentions(engine: Engine) -> None:
    for solution_id in await pruner.just_changed(engine.platform):
        await _RETENTION.attempt(solution_id, pruner.prune, engine.platform, solution_id)
