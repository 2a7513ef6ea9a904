"""Reads a run's stored journal back, whole.

Reads the answers about writes that the first release stored.

It journalled "Don't send", "Send again" and a Form's "It happened" alike: as a `cancelled` entry
with no decision. Such a write is sent only if the audit log shows that this is what was meant.
"""

import asyncio
from collections.abc import AsyncIterator

from headrace.base import data
from headrace.base.data import Json
from headrace.base.database import Executor, Sql
from headrace.engine.declarations.outcomes import SET_ASIDE, Decision, Entry, Key
from headrace.engine.flows.graph import CLOSER, Graph
from headrace.engine.runs import signals
from headrace.engine.runs.journal.failures import fail_as_not_sent, fail_as_unknown
from headrace.engine.runs.journal.large_values import Unpacker, decoder
from headrace.engine.runs.journal.reuse import (
    is_kept,
    outdated_steps,
    warn_of_missing_items,
)
from headrace.engine.runs.reading import get_start
from headrace.engine.runs.record import Progress, Run
from headrace.engine.runs.signals import CHILD_ENDED
from headrace.tenants.scope import Scope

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
                fail_as_unknown(entry)
        self.to_send = {key for key, entry in earlier.items() if entry.to_send}
        standing = {key: entry for key, entry in earlier.items() if is_kept(entry, graph)}
        outdated = outdated_steps(graph, self._short_loops, {step for step, _ in standing})
        short = {key for key, is_short in self._ended_short.items() if is_short}
        warn_of_missing_items(graph, short, standing.values())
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
    if node is None or not node.action.kind.starts_child:
        return None
    if entry.status == "waiting" and entry.pending and entry.pending.signal:
        return entry.pending.signal.removeprefix(CHILD_ENDED)
    return entry.output.get("run_id") if type(entry.output) is dict else None


_AUDITED = Sql("""
SELECT a.at, a.actor, a.details
FROM runs r JOIN solutions s ON s.id = r.solution_id
JOIN audit_entries a ON a.tenant_id = s.tenant_id AND a.action IN ('resolve_run', 'retry_run')
    AND a.target IN (r.id::text, r.parent_id::text)
WHERE r.id = :id ORDER BY a.at
""")


async def add_decisions(on: Executor, run_id: str, last: dict[Key, Entry]) -> None:
    old = {key: e for key, e in last.items() if e.status == "cancelled" and not e.decision}
    if not old:
        return
    said: dict[str, Decision] = {}
    for row in await _AUDITED.all(on, id=run_id):
        if resolution := data.decode(row["details"]).get("resolution"):
            said.setdefault(resolution, Decision(resolution, row["actor"], row["at"]))
    decision = said.get("dropped") or said.get("resend") or Decision("dropped", "", 0)
    for key, entry in old.items():
        if await signals.read(on, run_id, signals.happened(key)) is signals.NO_SIGNAL:
            entry.decision = decision
            if decision.resolution == "dropped":
                fail_as_not_sent(entry)
