"""Keeps the analytics fresh."""

from headrace.engine.analytics import counting
from headrace.engine.duties import duty
from headrace.engine.runtime import Engine


@duty(every=2)
async def count_ended_runs(engine: Engine) -> None:
    while await counting.count_some(engine.platform):
        pass


@duty(every=3600)
async def expire_roll_ups(engine: Engine) -> None:
    await counting.expire(engine.platform)
