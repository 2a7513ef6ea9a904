"""Sends queued mail, and forgets what has lain in the Outbox for 30 days."""

from headrace.engine.duties import duty
from headrace.engine.runtime import Engine
from headrace.tenants.mail import outbox, queue


@duty(every=1)
async def send_queued_mail(engine: Engine) -> None:
    await queue.drain(engine.platform)


@duty(every=3600)
async def forget_old_mail(engine: Engine) -> None:
    await outbox.sweep(engine.platform.db.pool)
