"""Forgets ViewPorts that have expired, and notices after 90 days."""

from headrace.engine.duties import duty
from headrace.engine.people import notices, viewports
from headrace.engine.runtime import Engine


@duty(every=3600)
async def forget_expired_viewports(engine: Engine) -> None:
    await viewports.sweep(engine.platform.db.pool)


@duty(every=3600)
async def forget_old_notices(engine: Engine) -> None:
    await notices.sweep(engine.platform.db.pool)
