"""How late each kind of background work is: the time since its oldest undone item fell due.

A job that works from a table gives a query for that time. Any other is late when no worker has
finished a round of it for longer than its period. Both are read from the database, so the figures
cover every process, and grow when there is no worker.
"""

from collections.abc import Awaitable, Callable
from time import monotonic

from headrace.base.database import Executor, Sql

_RECORD_EVERY = 20
"""A job with a short period does not record every round."""

DUE_TIMES: dict[str, str | None] = {}
"""For each job by name: its query, or None if its rounds are recorded."""

_RECORD = Sql("""
INSERT INTO periodic_jobs (name, due_at) VALUES (:name, clock_now() + make_interval(secs => :wait))
ON CONFLICT (name) DO UPDATE SET due_at = excluded.due_at
""")


def recording_rounds(
    on: Executor, name: str, work: Callable[[], Awaitable[None]], every: float
) -> Callable[[], Awaitable[None]]:
    """Wrap a job so that it records when its next round is due, unless it has a query."""
    record_at = 0.0

    async def round_of_work() -> None:
        nonlocal record_at
        await work()
        if monotonic() >= record_at:
            record_at = monotonic() + _RECORD_EVERY
            await _RECORD.all(on, name=name, wait=every + _RECORD_EVERY)

    return work if DUE_TIMES[name] else round_of_work


async def seconds_late(on: Executor) -> dict[str, float]:
    """By the job's name, the latest first."""
    recorded = "SELECT due_at FROM periodic_jobs WHERE name = '{}'"
    jobs = ", ".join(
        f"('{name}', ({query or recorded.format(name)}))" for name, query in DUE_TIMES.items()
    )
    rows = await on.fetch(f"""
        SELECT name, greatest(0, date_part('epoch', clock_now() - due_at))
        FROM (VALUES {jobs}) AS jobs (name, due_at) ORDER BY 2 DESC, 1""")
    return {name: round(seconds, 3) for name, seconds in rows}
