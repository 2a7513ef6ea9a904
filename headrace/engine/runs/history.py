"""Reads a run's stored journal back, whole."""

import asyncio
from collections.abc import AsyncIterator

from headrace.base.data import Json
from headrace.base.database import Executor, Sql
from headrace.engine.declarations.outcomes import SET_ASIDE, Entry, Key
from headrace.engine.flows.graph import CLOSER, Graph
from headrace.engine.runs.attempts import leave_in_doubt
from headrace.engine.runs.format1_decisions import add_decisions
from headrace.engine.runs.large_values import Unpacker, decoder
from headrace.engine.runs.left_out import is_final, warn_of_left_out
from headrace.engine.runs.reading import get_start
from headrace.engine.runs.record import Progress, Run
from headrace.engine.runs.signals import CHILD_ENDED
from headrace.tenants.scope import Scope

STARTS_CHILD = ("subflow", "run_agent")

_PIECES = Sql("""
SELECT entries FROM trail WHERE run_id = :id AND number >= :start AND number < :stop ORDER BY number
""")
_LARGE = Sql("SELECT number, value FROM large_values WHERE run_id = :id")


class History:
    def __init__(self, on: Executor, run_id: str, progress: Progress, payload: Json) -> None:
        self._on, self._run_id, self._progress, self._payload = on, run_id, progress, payload
        self._unpacker: Unpacker | None = None
        self._short_loops: set[str] = set()
        """The Loops that were seen to set an item aside."""
        self._ended_short: dict[Key, bool] = {}
        """Whether each of those lacked an item when it last ended."""
        self.to_send: set[Key] = set()
        """The writes that a person has asked for. `kept` finds them."""

    async def pieces(self, start: int, stop: int) -> AsyncIterator[list[Entry]]:
        if start >= stop:
            return
        if self._unpacker is None:
            any_large = self._progress.large_values
            rows = await _LARGE.all(self._on, id=self._run_id) if any_large else []
            self._unpacker = Unpacker({row[0]: row[1] for row in rows}, {0: self._payload})
        decode = decoder(list[Entry], self._unpacker)
        for (piece,) in await _PIECES.all(self._on, id=self._run_id, start=start, stop=stop):
            yield decode(piece)
            if len(piece) > 10_000:
                await asyncio.sleep(0)

    async def last_words(self, start: int, stop: int) -> dict[Key, Entry]:
        """The last entry of each step and iteration, in the order in which they came to that."""
        last: dict[Key, Entry] = {}
        async for entries in self.pieces(start, stop):
            for entry in entries:
                if not entry.derived:
                    key = (entry.step, entry.iteration)
                    if (before := last.get(key)) and before.status != entry.status:
                        del last[key]
                    last[key] = entry
                elif entry.status == SET_ASIDE:
                    self._short_loops.add(entry.step.removesuffix(CLOSER))
                elif entry.step in self._short_loops and entry.status == "success":
                    is_short = type(entry.output) is dict and bool(entry.output["failed"])
                    self._ended_short[entry.step, entry.iteration] = is_short
        await add_decisions(self._on, self._run_id, last)
        return last

    async def so_far(self) -> dict[Key, Entry]:
        """The last entries that the run's next attempt would start from."""
        return await self.last_words(self._progress.kept_from, self._progress.pieces)

    async def kept(self, graph: Graph) -> dict[Key, tuple[int, Entry]]:
        """What earlier attempts of the run finished, and this one must not do again."""
        earlier = await self.last_words(self._progress.kept_from, self._progress.first_piece)
        for entry in earlier.values():
            if entry.doubtful and entry.status != "error":
                leave_in_doubt(entry)
        self.to_send = {key for key, entry in earlier.items() if entry.to_send}
        standing = {key: entry for key, entry in earlier.items() if stands(entry, graph)}
        outdated = _outdated(graph, self._short_loops, {step for step, _ in standing})
        short = {key for key, is_short in self._ended_short.items() if is_short}
        warn_of_left_out(graph, short, standing.values())
        return {
            key: (turn, entry)
            for turn, (key, entry) in enumerate(standing.items())
            if entry.step.removesuffix(CLOSER) not in outdated
        }


async def history_of(on: Executor, scope: Scope, run: Run) -> History:
    payload, _ = await get_start(scope, run.id, on)
    return History(on, run.id, run.progress or Progress(), payload)


def child_of(entry: Entry, graph: Graph) -> str | None:
    """The id of the run that the entry's step started, if it started one."""
    node = graph.nodes.get(entry.step)
    if node is None or node.action.kind.type not in STARTS_CHILD:
        return None
    if entry.status == "waiting" and entry.pending and entry.pending.signal:
        return entry.pending.signal.removeprefix(CHILD_ENDED)
    return entry.output.get("run_id") if type(entry.output) is dict else None


def _outdated(graph: Graph, loops: set[str], finished: set[str]) -> set[str]:
    """The steps after these Loops that can be done again, now with every item. One that had an
    effect or waited cannot, and neither can what led to it."""
    after = [
        node
        for node in graph.nodes.values()
        if any(loop in node.ancestors and loop not in node.loops for loop in loops)
    ]
    outdated = {node.id for node in after}
    for node in after:
        if node.id in finished and is_final(node):
            outdated -= node.ancestors | {node.id}
    return outdated


def stands(entry: Entry, graph: Graph) -> bool:
    """Whether a Retry keeps the entry, and so does not run its step again."""
    if entry.status == "waiting":
        # A Delay keeps its due time. A form or a child run was closed with the attempt.
        node = graph.nodes.get(entry.step)
        return bool(entry.pending and entry.pending.woken) and not (
            node and node.action.kind.calls_out
        )
    if entry.status == "error":
        return entry.outlet is not None or entry.doubtful or entry.dropped
    terminates = entry.changes is not None and entry.changes.end is not None
    return entry.status in ("success", "running") and not terminates
