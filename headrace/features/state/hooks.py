"""Deletes Dedupe keys that have expired."""

from headrace.engine.runs.engine import Engine
from headrace.engine.runs.periodic import periodic
from headrace.features.state import dedupe_keys


@periodic(every=60)
async def forget_dedupe_keys(engine: Engine) -> None:
    await dedupe_keys.delete_expired(engine.platform.db.pool)
