"""Forgets the builder's old tabs."""

from headrace.base.database import Sql
from headrace.engine.runs.engine import Engine, periodic

_DELETE_OLD_TABS = Sql("""
DELETE FROM builder_tabs WHERE greatest(created_at, seen_at) < clock_now() - interval '30 days'
""")


@periodic(every=3600)
async def delete_old_builder_tabs(engine: Engine) -> None:
    await _DELETE_OLD_TABS.all(engine.platform.db.pool)
