"""Sends queued mail, and deletes what has been in the Outbox for 30 days."""

from headrace.base.database import Sql
from headrace.engine.runs.engine import Engine
from headrace.engine.runs.periodic import periodic
from headrace.features.mail import queue

_DELETE_OLD = Sql("DELETE FROM unsent_mail WHERE created_at < clock_now() - interval '30 days'")


@periodic(every=1)
async def send_queued_mail(engine: Engine) -> None:
    await queue.drain(engine.platform)


@periodic(every=3600)
async def forget_old_mail(engine: Engine) -> None:
    await _DELETE_OLD.all(engine.platform.db.pool)
