"""Deletes ViewPorts that have expired."""

from headrace.base.database import Sql
from headrace.engine.runs.engine import Engine, periodic

_DELETE_EXPIRED = Sql("DELETE FROM viewports WHERE expires_at < clock_now()")


@periodic(every=3600)
async def delete_expired_viewports(engine: Engine) -> None:
    await _DELETE_EXPIRED.all(engine.platform.db.pool)
