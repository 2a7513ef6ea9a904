"""Continues a run once its last unknown write is resolved, and the runs that waited for it.

This happens in the transaction that stores the decision. A parent that cannot continue yet is sent
a `ChildResolved` signal. It continues when its own last write is resolved, or when it has ended.
"""

from contextlib import suppress

from headrace.base.database import Sql, Transaction
from headrace.base.errors import NotFound
from headrace.engine.controls import parent_signals, run_actions
from headrace.engine.controls.parent_signals import Note
from headrace.engine.declarations.outcomes import Entry
from headrace.engine.runs.engine import Engine
from headrace.engine.runs.journal.history import child_of, history_of
from headrace.engine.runs.journal.reuse import is_kept
from headrace.engine.runs.reading import get_run, get_start
from headrace.engine.runs.record import Run
from headrace.tenants.scope import Scope

STOPPED = ("error", "partial_success")

_LOCK_TREE = Sql("""
WITH RECURSIVE line AS (
    SELECT id, parent_id, trigger, 0 AS height FROM runs WHERE id = :id
    UNION ALL
    SELECT r.id, r.parent_id, r.trigger, height + 1 FROM line JOIN runs r ON r.id = line.parent_id
    WHERE line.trigger = 'subflow'
)
SELECT pg_advisory_xact_lock(hashtextextended('decisions/' || id, 0))
FROM (SELECT id FROM line ORDER BY height DESC LIMIT 1) AS topmost
""")


class Family:
    """A run with its ancestors and descendants, within one transaction."""

    def __init__(self, engine: Engine, tx: Transaction, scope: Scope) -> None:
        self.engine, self.tx, self.scope = engine, tx, scope

    async def lock(self, run_id: str) -> Run:
        """Lock the whole tree, or two last decisions could each wait for the other. Return the
        run."""
        run = await get_run(self.scope, run_id, self.tx)
        await _LOCK_TREE.all(self.tx, id=run.id)
        return await run_actions.lock(self.tx, self.scope, run.id)

    async def parent_of(self, run: Run) -> Run | None:
        """Lock and return the run whose step started this one and waited for it."""
        if run.parent_id and (await get_start(self.scope, run.id, self.tx))[1].awaited:
            with suppress(NotFound):
                return await run_actions.lock(self.tx, self.scope, run.parent_id)
        return None

    async def awaited_by(self, run: Run) -> dict[str, Entry]:
        """Return the children that a Retry of the run would wait for, each with its step's
        entry."""
        graph = (await self.engine.versions.get(run.version_id)).graph
        last = await (await history_of(self.tx, self.scope, run)).so_far()
        entries = ((child_of(entry, graph), entry) for entry in last.values())
        return {
            child: entry
            for child, entry in entries
            if child and (entry.doubtful or not is_kept(entry, graph))
        }

    async def is_in_doubt(self, run: Run) -> bool:
        return bool(run.unresolved or await run_actions.doubts_in_children(self.tx, run))

    async def carry_on(self, run_id: str, revised: bool = False, below: str | None = None) -> None:
        """Reopen the run and then its parents, as far as they have no unknown writes.

        `revised` means that an earlier decision was changed, so even a run that ended well
        continues. `below` is an ancestor to stop at, which the caller is going to retry.
        """
        run = await run_actions.lock(self.tx, self.scope, run_id)
        if run.open or run.id == below or await self.is_in_doubt(run):
            return
        to_send = await self._has_to_send(run)
        continues = to_send or run.status in STOPPED or (revised and run.status != "cancelled")
        if continues:
            await run_actions.reopen(self.engine, self.tx, self.scope, run)
        if parent := await self.tell_parent(run, continues, to_send):
            await self.carry_on(parent.id, revised, below)

    async def tell_parent(self, run: Run, went_on: bool, to_send: bool) -> Run | None:
        """Signal the parent and return it, if it may be waiting for the run."""
        parent = await self.parent_of(run)
        if parent is None or not (parent.open or run.id in await self.awaited_by(parent)):
            return None
        note = Note(run.id, parent.attempt + 1, went_on, to_send)
        await parent_signals.leave(self.tx, parent.id, note)
        return parent

    async def carry_on_if_answered(self, run_id: str) -> None:
        """Continue a run that has just stopped, if the child's write that stopped it was resolved
        while the run was still open."""
        run = await self.lock(run_id)
        if run.status in STOPPED and (notes := await parent_signals.for_retry(self.tx, run)):
            awaited = await self.awaited_by(run)
            errors = (awaited[note.child].error for note in notes if note.child in awaited)
            if any(error and error.code == "outcome_unknown" for error in errors):
                await self.carry_on(run.id)

    async def _has_to_send(self, run: Run) -> bool:
        """Whether a person has asked for a write to be sent. That outweighs an earlier Cancel."""
        if any(note.to_send for note in await parent_signals.for_retry(self.tx, run)):
            return True
        last = await (await history_of(self.tx, self.scope, run)).so_far()
        return any(entry.to_send for entry in last.values())
