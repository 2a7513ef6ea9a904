"""Drops databases that no Fact Base owns, and ends SQL that a dead process left running."""

from headrace.base.batches import Batch
from headrace.base.database import Sql
from headrace.engine.runs.engine import Engine, periodic
from headrace.features.fact_bases.bases import drop_if_unowned
from headrace.features.fact_bases.server import FactServer

_DATABASES = Sql("""
SELECT name, b.id IS NULL AND d.created_at < clock_now() - interval '10 minutes' AS abandoned
FROM fact_databases d LEFT JOIN fact_bases b ON b.database = name
""")
_DROPS = Batch("The removal of the unused database")


@periodic(every=60)
async def end_overdue_queries(engine: Engine) -> None:
    if databases := await _DATABASES.all(engine.platform.db.pool):
        await engine.platform.service(FactServer).end_overdue_sessions(
            [name for name, _ in databases]
        )


@periodic(every=60)
async def drop_abandoned_databases(engine: Engine) -> None:
    for name, abandoned in await _DATABASES.all(engine.platform.db.pool):
        if abandoned:
            await _DROPS.attempt(name, drop_if_unowned, engine.platform, name)
