"""The periodic jobs that apply retention."""

from headrace.base.batches import Batch
from headrace.base.database import Sql
from headrace.engine.runs.engine import Engine, periodic
from headrace.features.monitoring.run_queries import newest_of
from headrace.features.retention.pruner import DEFAULT_DAYS, prune

_RETENTION = Batch("The deletion of old runs of Solution")
_TAKE_CHANGED = Sql("UPDATE retentions SET changed = false WHERE changed RETURNING solution_id")
_OVERDUE = Sql(f"""
SELECT s.id FROM solutions s LEFT JOIN retentions ON solution_id = s.id
WHERE (SELECT queued_at FROM runs WHERE {newest_of("solution_id", "s.id", 1, "ASC")})
      < clock_now() - make_interval(days => coalesce(days, {DEFAULT_DAYS}))
""")


@periodic(every=600)
async def prune_old_runs(engine: Engine) -> None:
    for (solution_id,) in await _OVERDUE.all(engine.platform.db.pool):
        await _RETENTION.attempt(solution_id, prune, engine.platform, solution_id)


@periodic(every=2)
async def apply_new_retentions(engine: Engine) -> None:
    for (solution_id,) in await _TAKE_CHANGED.all(engine.platform.db.pool):
        await _RETENTION.attempt(solution_id, prune, engine.platform, solution_id)
