"""From a claimed row to a Runner, by replaying what the run has committed."""

import asyncio

from cachetools import LRUCache

from headrace.base import data
from headrace.engine.flows.versions import Version, Versions
from headrace.engine.outcomes import Entry, Failure
from headrace.engine.runs.large_values import Unpacker, decoder
from headrace.engine.runs.ledger import Ledger
from headrace.engine.runs.news import News
from headrace.engine.runs.record import Progress, Run, decode_context, decode_progress
from headrace.engine.runs.runner import Runner
from headrace.engine.runs.state import RunState
from headrace.tenants.database import Row, Sql

MAX_CRASHES = 5
_LONG_JOURNAL = 200

_PAYLOAD = Sql("SELECT payload FROM runs WHERE id = :id")
_PIECES = Sql("SELECT entries FROM trail WHERE run_id = :id AND number >= :start ORDER BY number")
_LARGE = Sql("SELECT number, value FROM large_values WHERE run_id = :id")


def blank_run(version: Version, run_id: str, trigger: str, queued_at: float) -> Run:
    solution = version.scope.solution.slug
    return Run(
        run_id, solution, version.flow, version.number, version.id, trigger, "queued", queued_at
    )


class Resumer:
    def __init__(self, versions: Versions, news: News) -> None:
        self._versions, self._news = versions, news
        self._parked: LRUCache[str, RunState] = LRUCache(16)

    def keep_warm(self, runner: Runner) -> None:
        """A long run that parks again and again should not be replayed from its start each time."""
        if runner.state.journal.length > _LONG_JOURNAL:
            self._parked[runner.ledger.run.id] = runner.state

    async def resume(self, row: Row) -> Runner:
        version = await self._versions.get(row["version_id"])
        run = blank_run(version, row["id"], row["trigger"], row["queued_at"])
        run.status, run.started_at, run.attempt = "running", row["started_at"], row["attempt"]
        state = self._parked.pop(run.id, None)
        if state is None or state.attempt != run.attempt:
            pool = version.scope.platform.db.pool
            payload = row["payload"] or (await _PAYLOAD.all(pool, id=run.id))[0]["payload"]
            context = decode_context(row["context"])
            state = RunState(version, run, context, data.decode(payload), len(payload))
        runner = Runner(Ledger(self._news, version, run, row["lease"], None), state)
        if row["progress"]:
            await catch_up(state, decode_progress(row["progress"]))
            runner.take_up(state.unfinished())
            run.response = state.walk.response
        if row["cancel"]:
            runner.cancel()
        elif row["crashes"] >= MAX_CRASHES:
            message = f"The run's worker died {MAX_CRASHES} times in a row while working on it."
            state.walk.end("error", Failure("worker_crashed", message))
        return runner


async def catch_up(state: RunState, stored: Progress) -> None:
    """Replay the pieces of the journal that the state has not seen."""
    pool, run_id = state.setting.platform.db.pool, state.setting.run_id
    if stored.pieces == state.journal.pieces:
        return
    pieces = [row[0] for row in await _PIECES.all(pool, id=run_id, start=state.journal.pieces)]
    rows = await _LARGE.all(pool, id=run_id) if stored.large_values else []
    large = {row["number"]: row["value"] for row in rows}
    state.journal.packer.count = stored.large_values
    decode = decoder(list[Entry], Unpacker(large, {0: state.payload}))
    for piece in pieces:
        state.replay(decode(piece))
        if len(piece) > 10_000:
            await asyncio.sleep(0)
