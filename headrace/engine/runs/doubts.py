"""Writes with an unknown outcome, and a person's answer for each."""

from typing import Literal, TypeAlias

from msgspec.structs import replace

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Conflict, Invalid
from headrace.engine.flows.graph import Graph
from headrace.engine.flows.reads import reads_of
from headrace.engine.outcomes import Decision, Entry, Iteration
from headrace.engine.runs import controls, pruning, restored, signals, store
from headrace.engine.runs.history import History
from headrace.engine.runs.journal import Journal
from headrace.engine.runs.keeping import keeping_of
from headrace.engine.runs.reading import get_run, get_start
from headrace.engine.runs.record import Progress, Run
from headrace.engine.runtime import Engine
from headrace.tenants.database import Sql
from headrace.tenants.scope import Scope

Resolution: TypeAlias = Literal["happened", "resend", "dropped"]
"""`dropped`: it did not happen, and need not be sent now."""

_LOCK = Sql("SELECT progress FROM runs WHERE id = :id AND unresolved > 0 FOR UPDATE")


async def doubts_of(scope: Scope, run: Run) -> list[Entry]:
    """The entry of each unresolved write. Its input is what was sent."""
    if not run.unresolved or not run.progress:
        return []
    history = History(
        scope.platform.db.pool, run.id, run.progress, (await get_start(scope, run.id))[0]
    )
    last = await history.last_words(run.progress.first_piece, run.progress.pieces)
    doubts = [e for e in last.values() if e.doubtful and (e.status != "error" or e.outlet is None)]
    keeping = await keeping_of(scope.platform.db.pool, run)
    for doubt in doubts:
        await keeping.withhold(doubt)
    return doubts


async def resolve(
    engine: Engine,
    scope: Scope,
    run_id: str,
    resolution: Resolution,
    output: Json = None,
    step: str | None = None,
    iteration: Iteration | None = None,
) -> Run:
    """Answer for the unresolved writes, or for those of one step or iteration."""
    run = await get_run(scope, run_id)
    doubts = await doubts_of(scope, run)
    meant = [e for e in doubts if step in (None, e.step) and iteration in (None, e.iteration)]
    if not meant or not run.progress:
        raise Conflict("The run has no such unresolved write.", "nothing_to_resolve")
    if resolution == "resend":
        controls.check_retriable(run)
    graph = (await engine.versions.get(run.version_id)).graph
    if resolution == "happened" and output is None:
        _refuse_if_read(graph, {doubt.step for doubt in meant})
    journal = Journal(run.progress)
    decision = Decision(resolution, _who(scope), engine.platform.clock.now())
    for doubt in meant:
        journal.add(replace(_answer(graph, doubt, resolution, output), decision=decision))
    values = journal.take() | {"id": run.id, "attempt": run.attempt}
    values["progress"] = data.encode(_after(run.progress, journal, meant))
    values["unresolved"] = run.unresolved = len(doubts) - len(meant)
    async with engine.platform.db.transaction() as tx:
        row = await _LOCK.first(tx, id=run.id)
        if row is None or data.decode(row["progress"])["pieces"] != run.progress.pieces:
            raise Conflict("The run has just changed. Look at it again.", "run_changed")
        await store.commit(tx, "amend", values)
        if resolution == "resend":
            await restored.let_write(tx, run.id, run.flow, {doubt.step for doubt in meant})
        for doubt in meant:
            if resolution == "happened" and graph.nodes[doubt.step].action.kind.commits:
                await signals.put(tx, run.id, signals.happened((doubt.step, doubt.iteration)), None)
        if pruning.is_due(keeping := await keeping_of(tx, run), run):
            await pruning.prune(tx, keeping, replace(run, progress=journal.progress()))
    engine.news.announce("changed", run.id)
    return await get_run(scope, run.id)


async def resolve_all(
    engine: Engine, scope: Scope, run: Run, resolution: Resolution, output: Json
) -> None:
    """One answer for every unresolved write that stands in the way of the run's Retry."""
    counts = {run.id: run.unresolved} | await controls.children_in_doubt(scope, run)
    for run_id, count in counts.items():
        if count:
            await resolve(engine, scope, run_id, resolution, output)


async def resolve_and_go_on(
    engine: Engine,
    scope: Scope,
    run_id: str,
    resolution: Resolution,
    output: Json = None,
    step: str | None = None,
    iteration: Iteration | None = None,
) -> Run:
    """After the last answer, a run that the doubt stopped is carried on; a cancelled one only
    if the write is to be sent again."""
    run = await resolve(engine, scope, run_id, resolution, output, step, iteration)
    stopped = resolution == "happened" and run.status in ("error", "partial_success")
    goes_on = not run.unresolved and (stopped or resolution == "resend")
    if goes_on and not await controls.children_in_doubt(scope, run):
        return await controls.retry(engine, scope, run.id)
    return run


def _who(scope: Scope) -> str:
    if scope.token:
        return f"API token {scope.token.name}"
    return scope.person.email if scope.person else "Headrace"


def _refuse_if_read(graph: Graph, steps: set[str]) -> None:
    """An answer is final, so a run that went on without an output it needs could not be mended."""
    finished = {step for step in steps if not graph.nodes[step].action.kind.commits}
    for node in graph.nodes.values():
        for read in reads_of(node):
            step, key = (*read.keys, None, None)[:2]
            if step in finished and key not in (None, "error") and not read.guarded:
                message = (
                    f"A later step reads {read.text}. Give the write an output that has it, "
                    "or {} to go on without."
                )
                raise Invalid(message, "output_needed")


def _answer(graph: Graph, doubt: Entry, resolution: Resolution, output: Json) -> Entry:
    entry = Entry(doubt.step, doubt.iteration, "cancelled", doubt.started, input=doubt.input)
    action = graph.nodes[doubt.step].action
    # A step that goes on after its write, as a Form does, is not finished by that write.
    if resolution == "happened" and not action.kind.commits:
        result = action.kind.pinned(action.raw, {} if output is None else output)
        entry.status, entry.output = "success", result.output
        entry.outlet, entry.changes = result.outlet, result.changes
    else:
        entry.outlet = None
    return entry


def _after(progress: Progress, journal: Journal, answered: list[Entry]) -> Progress:
    keys = {(entry.step, entry.iteration) for entry in answered}
    left = [each for each in progress.underway if (each.step, each.iteration) not in keys]
    return replace(journal.progress(), underway=left)
