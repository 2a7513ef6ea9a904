"""Forgets what has expired."""

from headrace.engine.duties import duty
from headrace.engine.runtime import Engine
from headrace.tenants.database import Sql

_OLD_KEYS = Sql("DELETE FROM idempotency_keys WHERE created_at < clock_now() - interval '30 days'")


@duty(every=600)
async def forget_old_idempotency_keys(engine: Engine) -> None:
    await _OLD_KEYS.all(engine.platform.db.pool)


@duty(every=600)
async def forget_old_rate_counts(engine: Engine) -> None:
    await engine.platform.rates.sweep()
