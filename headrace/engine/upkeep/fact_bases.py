"""Drops databases that no Fact Base owns, and ends SQL that a dead process left running."""

from headrace.engine.duties import duty
from headrace.engine.runtime import Engine
from headrace.tenants.database import Sql
from headrace.tenants.facts.bases import drop_if_unowned

_DATABASES = Sql("""
SELECT name, b.id IS NULL AND d.created_at < clock_now() - interval '10 minutes' AS abandoned
FROM fact_databases d LEFT JOIN fact_bases b ON b.database = name
""")


@duty(every=60)
async def tidy_fact_bases(engine: Engine) -> None:
    if databases := await _DATABASES.all(engine.platform.db.pool):
        await engine.platform.facts.end_strays([name for name, _ in databases])
    for name, abandoned in databases:
        if abandoned:
            await drop_if_unowned(engine.platform, name)
