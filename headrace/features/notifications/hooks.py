"""Deletes notices after 90 days."""

from headrace.base.database import Sql
from headrace.engine.runs.engine import Engine, periodic

_DELETE_EXPIRED = Sql("DELETE FROM notices WHERE created_at < clock_now() - interval '90 days'")


@periodic(every=3600)
async def delete_old_notices(engine: Engine) -> None:
    await _DELETE_EXPIRED.all(engine.platform.db.pool)
