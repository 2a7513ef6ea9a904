"""The periodic jobs that update and expire the roll-ups."""

from headrace.engine.runs.engine import Engine
from headrace.engine.runs.periodic import periodic
from headrace.features.analytics import roll_ups


@periodic(every=2)
async def count_ended_runs(engine: Engine) -> None:
    while await roll_ups.count_batch(engine.platform):
        pass


@periodic(every=3600)
async def expire_roll_ups(engine: Engine) -> None:
    await roll_ups.expire(engine.platform)
