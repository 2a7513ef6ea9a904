"""Sends queued mail, and forgets what has lain in the Outbox for 30 days."""

from headrace.engine.runs.engine import Engine
from headrace.engine.runs.periodic import periodic
from headrace.features.mail import outbox, queue


@periodic(every=1)
async def send_queued_mail(engine: Engine) -> None:
    await queue.drain(engine.platform)


@periodic(every=3600)
async def forget_old_mail(engine: Engine) -> None:
    await outbox.sweep(engine.platform.db.pool)
