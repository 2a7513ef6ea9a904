"""Rebuilds the Runner of a claimed run by replaying its journal."""

from cachetools import LRUCache

from headrace.base import data
from headrace.base.database import Row, Sql
from headrace.engine.declarations.outcomes import Failure
from headrace.engine.flows.versions import Version
from headrace.engine.runs import store
from headrace.engine.runs.engine import Engine
from headrace.engine.runs.execution.runner import Runner
from headrace.engine.runs.execution.state import RunState
from headrace.engine.runs.journal.history import History
from headrace.engine.runs.journal.writer import LeaseLost, RunWriter
from headrace.engine.runs.record import Progress, Run, decode_context, decode_progress
from headrace.tenants.platform import Platform

MAX_CRASHES = 5
_LONG_JOURNAL = 200

_PAYLOAD = Sql("SELECT payload FROM runs WHERE id = :id")


class _ParkedStates(LRUCache[str, RunState]):
    """A per-process cache of the state of parked runs, by run id."""

    def __init__(self, platform: Platform) -> None:
        super().__init__(16)


def cache_state(runner: Runner) -> None:
    """Save a long run that parks repeatedly from being replayed from its start each time."""
    if runner.state.journal.length > _LONG_JOURNAL:
        runner.writer.engine.platform.service(_ParkedStates)[runner.writer.run.id] = runner.state


def blank_run(version: Version, run_id: str, trigger: str, queued_at: float) -> Run:
    solution = version.scope.solution.slug
    return Run(
        run_id, solution, version.flow, version.number, version.id, trigger, "queued", queued_at
    )


async def load_runner(engine: Engine, row: Row) -> Runner:
    version = await engine.versions.get(row["version_id"])
    run = blank_run(version, row["id"], row["trigger"], row["queued_at"])
    run.status, run.started_at, run.attempt = "running", row["started_at"], row["attempt"]
    run.title, run.parent_id = row["title"], row["parent_id"]
    writer = RunWriter(engine, version, run, decode_context(row["context"]), row["lease"])
    writer.signals, writer.crashes = row["signals"], row["crashes"]
    state = await _load_state(writer, row)
    runner = Runner(writer, state)
    if row["progress"]:
        runner.resume_steps(state.unfinished())
        run.response = state.walk.response
    if row["cancel"]:
        runner.cancel()
    elif row["crashes"] >= MAX_CRASHES:
        steps = ", ".join(sorted({task.node.id for task in state.unfinished()})[:5])
        message = (
            f"The run's worker died {MAX_CRASHES} times in a row while working on it, at or "
            f"after: {steps}. A step may need more memory than the worker has."
        )
        state.walk.end("error", Failure("worker_crashed", message))
    return runner


async def reload_runner(writer: RunWriter) -> Runner:
    """Rebuild the Runner of a run whose lease this process still holds."""
    row = await store.read_leased(writer.engine.platform.db.pool, writer.run.id, writer.lease)
    if row is None:
        raise LeaseLost
    return await load_runner(writer.engine, row)


async def fail_unresumable(engine: Engine, row: Row) -> None:
    """End a run without reading its journal, for when reading it is what crashes."""
    failure = Failure("not_resumable", "The run could not be taken up again. The log says why.")
    values = {key: row[key] for key in ("id", "lease", "attempt", "started_at", "progress")}
    values.update(status="error", error=data.encode(failure), response=None, unresolved=0)
    values.update(ended_at=engine.platform.clock.now(), has_hooks=True)
    await store.commit(engine.commit_batcher, "end", values | {"solution_id": None, "topic": None})
    engine.notifier.announce("changed", row["id"])


async def _load_state(writer: RunWriter, row: Row) -> RunState:
    run, platform = writer.run, writer.engine.platform
    pool, state = platform.db.pool, platform.service(_ParkedStates).pop(run.id, None)
    stored = decode_progress(row["progress"]) if row["progress"] else Progress()
    if state is not None and state.attempt == run.attempt:
        history, start = History(pool, run.id, stored, state.payload), state.journal.chunks
    else:
        payload = row["payload"] or (await _PAYLOAD.all(pool, id=run.id))[0]["payload"]
        state = RunState(writer, data.decode(payload), len(payload))
        history, start = History(pool, run.id, stored, state.payload), stored.first_chunk
        state.kept = await history.kept(writer.version.graph)
        state.to_send = history.to_send
        if state.reservations:
            # Writes of earlier attempts count even before this attempt has reached them.
            for _, entry in state.kept.values():
                state.reservations.track(entry)
    async for entries in history.chunks(start, stored.chunks):
        state.replay(entries)
    state.journal.continue_from(stored)
    return state
