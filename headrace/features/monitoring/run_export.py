"""A list of runs as the rows of a table."""

from collections.abc import AsyncIterator

from headrace.base.data import Json
from headrace.engine.runs.record import Run
from headrace.features.monitoring import run_list
from headrace.features.monitoring.run_filters import RunFilter
from headrace.tenants.scope import Scope

COLUMNS = [
    *("id", "flow", "version", "test", "trigger", "title", "status", "attempt", "unresolved"),
    *("queued_at", "started_at", "ended_at", "duration_ms"),
    *("error_code", "error_step", "error_message", "parent"),
]


def _row(run: Run) -> dict[str, Json]:
    row = run.public()
    if run.started_at and run.ended_at:
        row["duration_ms"] = round((run.ended_at - run.started_at) * 1000)
    if error := run.error:
        row.update(error_code=error.code, error_step=error.step, error_message=error.message)
    return row


async def rows(scope: Scope, wanted: RunFilter) -> AsyncIterator[list[dict[str, Json]]]:
    """Newest first, a batch at a time. No connection is held between batches."""
    async for ids, _ in run_list.batches(scope, wanted):
        yield [_row(run) for run in await run_list.read_runs(scope, ids)]
