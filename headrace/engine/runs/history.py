"""Reads a run's stored journal back, whole."""

import asyncio
from collections.abc import AsyncIterator

from headrace.base.data import Json
from headrace.engine.flows.graph import Graph
from headrace.engine.outcomes import Entry, Key
from headrace.engine.runs.large_values import Unpacker, decoder
from headrace.engine.runs.record import Progress
from headrace.tenants.database import Executor, Sql

_PIECES = Sql("""
SELECT entries FROM trail WHERE run_id = :id AND number >= :start AND number < :stop ORDER BY number
""")
_LARGE = Sql("SELECT number, value FROM large_values WHERE run_id = :id")


class History:
    def __init__(self, on: Executor, run_id: str, progress: Progress, payload: Json) -> None:
        self._on, self._run_id, self._progress, self._payload = on, run_id, progress, payload
        self._unpacker: Unpacker | None = None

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
        return last

    async def kept(self, graph: Graph) -> dict[Key, tuple[int, Entry]]:
        """What earlier attempts of the run finished, and this one must not do again."""
        earlier = await self.last_words(self._progress.kept_from, self._progress.first_piece)
        turns = enumerate(earlier.items())
        return {key: (turn, entry) for turn, (key, entry) in turns if _stands(entry, graph)}


def _stands(entry: Entry, graph: Graph) -> bool:
    if entry.status == "waiting":
        # A Delay keeps its due time. A form or a child run was closed with the attempt.
        node = graph.nodes.get(entry.step)
        return bool(entry.pending and entry.pending.woken) and not (
            node and node.action.kind.calls_out
        )
    if entry.status == "error":
        return entry.outlet is not None
    terminates = entry.changes is not None and entry.changes.end is not None
    return entry.status in ("success", "running") and not terminates
