"""The periodic jobs that update and expire the roll-ups."""

from headrace.base.database import Sql
from headrace.engine.runs.engine import Engine, periodic
from headrace.features.analytics import roll_ups

_EXPIRE = Sql("""
DELETE FROM roll_ups USING flows WHERE flow_id = flows.id AND width = :width AND start < :before
""")


@periodic(every=2)
async def count_ended_runs(engine: Engine) -> None:
    while await roll_ups.count_batch(engine.platform):
        pass


@periodic(every=3600)
async def expire_roll_ups(engine: Engine) -> None:
    platform = engine.platform
    for width, retention in roll_ups.RETENTION.items():
        before = platform.clock.now() - retention - width
        await _EXPIRE.all(platform.db.pool, width=width, before=before)
