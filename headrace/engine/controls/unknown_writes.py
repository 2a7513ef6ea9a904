"""Lists a run's writes whose outcome is unknown, and those that a person has resolved."""

from msgspec.structs import replace

from headrace.base.database import Executor, Sql
from headrace.engine.controls.dependents import Dependents
from headrace.engine.declarations.outcomes import Entry
from headrace.engine.flows.graph import Graph
from headrace.engine.runs.journal.history import history_of
from headrace.engine.runs.journal.trail_policy import trail_policy_of
from headrace.engine.runs.record import Run
from headrace.tenants.scope import Scope

_MAY_HAVE_ANSWERS = Sql("""
SELECT FROM trail WHERE run_id = :id AND (position('"resolution":' IN entries) > 0
    OR position('],"cancelled",' IN entries) > 0) LIMIT 1
""")


def send_of(write: Entry) -> str:
    """Return the id of one sending of a write. Sending it again gives it another id."""
    return ".".join([write.step, *map(str, write.iteration)]) + f"@{write.started}"


def is_revisable(write: Entry) -> bool:
    """Whether a person has dropped the write, or has given it its output."""
    return write.decision is not None and write.status in ("error", "success")


async def unresolved_in(on: Executor, scope: Scope, run: Run) -> list[Entry]:
    if not run.unresolved or not run.progress:
        return []
    history = await history_of(on, scope, run)
    last = await history.last_entries(run.progress.first_piece, run.progress.pieces)
    return [e for e in last.values() if e.doubtful and e.outlet != "unknown"]


async def unresolved_of(scope: Scope, run: Run) -> list[Entry]:
    """Return the redacted entry of each unresolved write. Its input is what was sent."""
    return await _redacted(scope, run, await unresolved_in(scope.db, scope, run))


async def decisions_of(scope: Scope, run: Run) -> list[Entry]:
    """Return the redacted entry of each write whose result is a person's decision."""
    pool = scope.db
    if await _MAY_HAVE_ANSWERS.first(pool, id=run.id) is None:
        return []
    last = await (await history_of(pool, scope, run)).current_entries()
    writes = [entry for entry in last.values() if is_revisable(entry)]
    if (await trail_policy_of(pool, run)).hides_trail(run):
        writes = [replace(write, input=None) for write in writes]
    return await _redacted(scope, run, writes)


async def used_by(scope: Scope, run: Run, graph: Graph, writes: list[Entry]) -> dict[str, str]:
    """Map each send whose decision can no longer be changed to the step that relied on it."""
    if not writes:
        return {}
    last = await (await history_of(scope.db, scope, run)).current_entries()
    dependents = Dependents(graph, last)
    uses = ((write, dependents.of(write)) for write in writes if write.step in graph.nodes)
    return {send_of(write): use.write.step for write, use in uses if use.write}


async def _redacted(scope: Scope, run: Run, writes: list[Entry]) -> list[Entry]:
    policy = await trail_policy_of(scope.db, run)
    for write in writes:
        await policy.withhold(write)
    return writes
