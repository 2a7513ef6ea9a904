"""Forgets ViewPorts that have expired, and notices after 90 days."""

from headrace.engine.runs.engine import Engine
from headrace.engine.runs.periodic import periodic
from headrace.features.forms import viewports
from headrace.features.notifications import notices


@periodic(every=3600)
async def forget_expired_viewports(engine: Engine) -> None:
    await viewports.sweep(engine.platform.db.pool)


@periodic(every=3600)
async def forget_old_notices(engine: Engine) -> None:
    await notices.sweep(engine.platform.db.pool)
