"""Finds the runs that waited for a child run, and whether they have gone on without it."""

from headrace.base.database import Executor
from headrace.base.errors import Conflict, NotFound
from headrace.engine.declarations.outcomes import RETRIABLE
from headrace.engine.runs.engine import Engine
from headrace.engine.runs.journal.history import child_of, history_of
from headrace.engine.runs.journal.reuse import is_kept
from headrace.engine.runs.reading import get_run, get_start
from headrace.engine.runs.record import Run
from headrace.tenants.scope import Scope


async def ancestors_of(on: Executor, scope: Scope, run: Run) -> list[Run]:
    """Return the parent if it waited for the run, then the run that waited for that, and so on."""
    if not run.parent_id or not (await get_start(scope, run.id, on))[1].awaited:
        return []
    try:
        parent = await get_run(scope, run.parent_id, on)
    except NotFound:
        return []
    return [parent, *await ancestors_of(on, scope, parent)]


async def check_still_awaited(engine: Engine, on: Executor, scope: Scope, run: Run) -> Run | None:
    """Refuse to retry a child once a run above it has gone on without it: the child would write,
    and the steps that were to follow never would. Return the topmost run that has stopped for the
    child, which needs a Retry of its own."""
    stopped, child = None, run
    for parent in await ancestors_of(on, scope, run):
        if child.status == "partial_success":
            break
        graph = (await engine.versions.get(parent.version_id)).graph
        last = await (await history_of(on, scope, parent)).current_entries()
        step = next((each for each in last.values() if child_of(each, graph) == child.id), None)
        if step and step.status == "success" and step.output.get("status") != "cancelled":
            break  # The child was a partial success then, and a Retry of it has failed since.
        handled = step and step.status != "waiting" and not step.doubtful and is_kept(step, graph)
        if handled or not (parent.open or parent.status in RETRIABLE):
            message = (
                f"The run of '{parent.flow}' that waited for this one has gone on without it, so "
                "the steps that were to follow would not run. Rerun that run instead."
            )
            raise Conflict(message, "already_used")
        if parent.open:
            break
        stopped = child = parent
    return stopped
