"""Reads a run's stored journal."""

import asyncio
from collections.abc import AsyncIterator

from headrace.base import data
from headrace.base.data import Json
from headrace.base.database import Executor, Sql
from headrace.engine.declarations.outcomes import SET_ASIDE, Decision, Entry, Key
from headrace.engine.flows.graph import CLOSER, Graph
from headrace.engine.runs import signals
from headrace.engine.runs.journal.failures import (
    UNANSWERED,
    fail,
    fail_as_not_sent,
    unknown_outcome,
)
from headrace.engine.runs.journal.large_values import Unpacker, decoder
from headrace.engine.runs.journal.reuse import is_kept, outdated_steps, warn_of_missing_items
from headrace.engine.runs.reading import get_start
from headrace.engine.runs.record import Progress, Run
from headrace.tenants.scope import Scope

_CHUNKS = Sql("""
SELECT entries FROM trail WHERE run_id = :id AND number >= :start AND number < :stop ORDER BY number
""")
_LARGE = Sql("SELECT number, value FROM large_values WHERE run_id = :id")


class History:
    def __init__(self, on: Executor, run_id: str, progress: Progress, payload: Json) -> None:
        self._on, self._run_id, self._progress, self._payload = on, run_id, progress, payload
        self._unpacker: Unpacker | None = None
        self._loops_with_failures: set[str] = set()
        """The Loops that have set a failed item aside."""
        self._ended_incomplete: dict[Key, bool] = {}
        """Whether each of those Loops still had failed items when it last ended."""
        self.to_send: set[Key] = set()
        """The writes that a person has asked to send. Set by `kept`."""

    async def chunks(self, start: int, stop: int) -> AsyncIterator[list[Entry]]:
        if start >= stop:
            return
        if self._unpacker is None:
            any_large = self._progress.large_values
            rows = await _LARGE.all(self._on, id=self._run_id) if any_large else []
            self._unpacker = Unpacker({row[0]: row[1] for row in rows}, {0: self._payload})
        decode = decoder(list[Entry], self._unpacker)
        for (chunk,) in await _CHUNKS.all(self._on, id=self._run_id, start=start, stop=stop):
            yield decode(chunk)
            if len(chunk) > 10_000:
                await asyncio.sleep(0)

    async def last_entries(self, start: int, stop: int) -> dict[Key, Entry]:
        """Return the last entry of each step and iteration in these chunks, ordered by when each
        reached its last status."""
        last: dict[Key, Entry] = {}
        async for entries in self.chunks(start, stop):
            for entry in entries:
                if not entry.derived:
                    key = (entry.step, entry.iteration)
                    if (before := last.get(key)) and before.status != entry.status:
                        del last[key]
                    last[key] = entry
                elif entry.status == SET_ASIDE:
                    self._loops_with_failures.add(entry.step.removesuffix(CLOSER))
                elif entry.step in self._loops_with_failures and entry.status == "success":
                    is_incomplete = type(entry.output) is dict and bool(entry.output["failed"])
                    self._ended_incomplete[entry.step, entry.iteration] = is_incomplete
        await _add_format1_decisions(self._on, self._run_id, last)
        return last

    async def current_entries(self) -> dict[Key, Entry]:
        """Return the last entries that the run's next attempt would start from."""
        return await self.last_entries(self._progress.kept_from, self._progress.chunks)

    async def kept(self, graph: Graph) -> dict[Key, tuple[int, Entry]]:
        """Return the results of earlier attempts that this attempt reuses, each with its order."""
        earlier = await self.last_entries(self._progress.kept_from, self._progress.first_chunk)
        for entry in earlier.values():
            if entry.outcome_unknown and entry.status != "error":
                fail(entry, unknown_outcome(UNANSWERED))
        self.to_send = {key for key, entry in earlier.items() if entry.to_send}
        kept = {key: entry for key, entry in earlier.items() if is_kept(entry, graph)}
        outdated = outdated_steps(graph, self._loops_with_failures, {step for step, _ in kept})
        incomplete = {key for key, is_incomplete in self._ended_incomplete.items() if is_incomplete}
        warn_of_missing_items(graph, incomplete, kept.values())
        return {
            key: (order, entry)
            for order, (key, entry) in enumerate(kept.items())
            if entry.step.removesuffix(CLOSER) not in outdated
        }


async def history_of(on: Executor, scope: Scope, run: Run) -> History:
    payload, _ = await get_start(scope, run.id, on)
    return History(on, run.id, run.progress or Progress(), payload)


def child_of(entry: Entry, graph: Graph) -> str | None:
    """Return the id of the run that the entry's step started, if it started one."""
    node = graph.nodes.get(entry.step)
    if node is None or not node.action.kind.starts_child:
        return None
    if entry.status == "waiting" and entry.pending and entry.pending.signal:
        return entry.pending.signal.removeprefix(signals.CHILD_ENDED)
    return entry.output.get("run_id") if type(entry.output) is dict else None


_AUDITED = Sql("""
SELECT a.at, a.actor, a.details
FROM runs r JOIN solutions s ON s.id = r.solution_id
JOIN audit_entries a ON a.tenant_id = s.tenant_id AND a.action IN ('resolve_run', 'retry_run')
    AND a.target IN (r.id::text, r.parent_id::text)
WHERE r.id = :id ORDER BY a.at
""")


async def _add_format1_decisions(on: Executor, run_id: str, last: dict[Key, Entry]) -> None:
    """Fill in the decisions about writes that stored format 1 lacks.

    It journalled all three resolutions alike, as a `cancelled` entry with no decision. Such a write
    is sent only if the audit log shows that this is what was meant.
    """
    old = {key: e for key, e in last.items() if e.status == "cancelled" and not e.decision}
    if not old:
        return
    decisions: dict[str, Decision] = {}
    for row in await _AUDITED.all(on, id=run_id):
        if resolution := data.decode(row["details"]).get("resolution"):
            decisions.setdefault(resolution, Decision(resolution, row["actor"], row["at"]))
    decision = decisions.get("dropped") or decisions.get("resend") or Decision("dropped", "", 0)
    for key, entry in old.items():
        if await signals.read(on, run_id, signals.happened(key)) is signals.NO_SIGNAL:
            entry.decision = decision
            if decision.resolution == "dropped":
                fail_as_not_sent(entry)
