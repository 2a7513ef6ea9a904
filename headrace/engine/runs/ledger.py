"""Writes one run to the store, and tells those who watch it."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from headrace.base import data
from headrace.engine.flows.versions import Version
from headrace.engine.outcomes import Entry
from headrace.engine.runs import store
from headrace.engine.runs.news import News
from headrace.engine.runs.record import Run
from headrace.engine.runs.state import RunState


class NotOurs(Exception):
    """Nothing was written: another worker has the run, or its flow changed as it began."""


class Ledger:
    def __init__(
        self, news: News, version: Version, run: Run, lease: int, birth: dict[str, Any] | None
    ) -> None:
        self.news, self.version, self.lease = news, version, lease
        self.run = run
        """As last committed."""
        self.birth = birth
        """The values that only the first commit needs; None once the run is stored."""
        self.cancelled = False
        self._platform = version.scope.platform

    async def keep(self, state: RunState, calling: Iterable[Entry]) -> None:
        """Commit, and go on holding the run."""
        expiry = self._platform.clock.now() + store.LEASE_SECONDS
        values = {"state": "running", "due_at": expiry}
        await self._commit("keep", state, calling, replace(self.run, status="running"), values)

    async def release(self, state: RunState | None, due: float | None) -> None:
        """Commit and let go: until `due`, or else back into the queue."""
        run = replace(self.run, status="queued" if due is None else "waiting")
        values = {"state": "ready" if due is None else "waiting", "due_at": due}
        await self._commit("release", state, (), run, values)

    async def end(self, state: RunState, calling: Iterable[Entry]) -> None:
        """Commit the end; after that, an answer to a write that was still under way."""
        walk, now = state.walk, self._platform.clock.now()
        run = replace(self.run, status=walk.status, error=walk.error, unresolved=len(walk.doubts))
        run.ended_at = run.ended_at or max(now, run.started_at or now)
        values = {
            "status": run.status,
            "error": run.error and data.encode(run.error),
            "ended_at": run.ended_at,
            "unresolved": run.unresolved,
            "attempt": run.attempt,
        }
        await self._commit("end" if self.run.open else "amend", state, calling, run, values)

    async def _commit(
        self,
        head: store.Head,
        state: RunState | None,
        calling: Iterable[Entry],
        run: Run,
        values: dict[str, Any],
    ) -> None:
        values.update(id=run.id, lease=self.lease, started_at=run.started_at)
        values["response"] = values["progress"] = None
        if state:
            values |= state.journal.take()
            run.progress = state.progress(calling, not run.open)
            values["progress"] = data.encode(run.progress)
            if state.walk.response and not run.response:
                run.response = state.walk.response
                values["response"] = data.encode(run.response)
        born = self.birth
        if born:
            values |= born
            head = "create" if run.open else "create_ended"
        row = await store.commit(self._platform.db.pool, head, values)
        if row is None:
            raise NotOurs
        self.run, self.birth = run, None
        self.cancelled |= row["cancel"]
        self.news.committed(run, known_elsewhere=not born)
