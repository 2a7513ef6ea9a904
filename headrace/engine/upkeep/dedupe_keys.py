"""Forgets Dedupe keys that have expired."""

from headrace.engine.duties import duty
from headrace.engine.memory import keys
from headrace.engine.runtime import Engine


@duty(every=60)
async def forget_dedupe_keys(engine: Engine) -> None:
    await keys.sweep(engine.platform.db.pool)
