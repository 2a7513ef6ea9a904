"""What a person can do to a run."""

from headrace.base.errors import Conflict
from headrace.engine.runs import queue
from headrace.engine.runs.reading import Patience, await_run, get_run
from headrace.engine.runs.record import Run
from headrace.engine.runtime import Engine
from headrace.tenants.database import Sql
from headrace.tenants.scope import Scope

_CANCEL = Sql("UPDATE open_runs SET cancel = true WHERE id = :id")


async def cancel(engine: Engine, scope: Scope, run_id: str) -> Run:
    """Whoever holds the run ends it. If nobody does, this process takes it and ends it."""
    run, pool = await get_run(scope, run_id), engine.platform.db.pool
    if not run.open and run.status != "cancelled":
        raise Conflict(f"The run has already ended as {run.status}.", "run_ended")
    await _CANCEL.all(pool, id=run.id)
    if row := await queue.claim_one(pool, run.id):
        engine.slots.take(row)
    else:
        engine.news.announce("cancel", run.id)
    return await await_run(engine, scope, run.id, Patience(2))
