"""The Headrace processes that use a database, on any machine, as PostgreSQL lists them."""

from headrace.base.database import PROCESS, Executor, Sql
from headrace.base.errors import Conflict

_OTHERS = Sql("""
SELECT count(DISTINCT application_name) FROM pg_stat_activity
WHERE datname = current_database() AND application_name ~ '^headrace [0-9a-f]{8}( |$)'
    AND NOT starts_with(application_name, :own)
""")


async def count_others(on: Executor) -> int:
    return int((await _OTHERS.all(on, own=PROCESS))[0][0])


async def refuse_if_running(on: Executor, because: str) -> None:
    if count := await count_others(on):
        message = f"{count} Headrace process(es) use this database. Stop them first: {because}."
        raise Conflict(message, "still_running")
