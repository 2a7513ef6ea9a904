"""What follows from a run's end: telling its parent, starting linked flows, raising alerts.

The commit that ends a run leaves a row if anything may follow. A worker then calls the
followers in the transaction that removes that row, so each takes effect exactly once.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from headrace.base.errors import NotFound
from headrace.base.pulse import Pulse
from headrace.engine.flows.versions import Version
from headrace.engine.runs.reading import get_run
from headrace.engine.runs.record import Context, Run, decode_context
from headrace.tenants.database import UNAVAILABLE, Row, Sql, Transaction

if TYPE_CHECKING:
    from headrace.engine.runtime import Engine

log = logging.getLogger(__name__)

_TAKE = Sql("""
WITH due AS MATERIALIZED (
    SELECT run_id, attempt FROM aftermaths WHERE due_at <= clock_now()
    ORDER BY due_at LIMIT 50 FOR UPDATE SKIP LOCKED
)
UPDATE aftermaths a SET due_at = clock_now() + interval '10 seconds'
FROM due LEFT JOIN runs r ON r.id = due.run_id
WHERE (a.run_id, a.attempt) = (due.run_id, due.attempt)
RETURNING a.run_id, a.attempt, r.version_id, r.context
""")
_DONE = Sql("DELETE FROM aftermaths WHERE run_id = :id AND attempt = :attempt RETURNING run_id")


@dataclass(frozen=True, slots=True)
class Ending:
    version: Version
    run: Run
    context: Context


Follower: TypeAlias = Callable[["Engine", Transaction, Ending], Awaitable[None]]
Wanted: TypeAlias = Callable[[Ending], bool]

_FOLLOWERS: dict[Follower, Wanted | None] = {}


def after_run(when: Wanted | None) -> Callable[[Follower], Follower]:
    """Declare a follower, in a module of `engine.upkeep`. `when` is asked as every run ends,
    so it must be quick. With None, the follower is called at least for the runs of a flow that
    an enabled flow `listens_to` as `flow:<slug>`."""

    def declare(follower: Follower) -> Follower:
        _FOLLOWERS[follower] = when
        return follower

    return declare


def is_followed(ending: Ending) -> bool:
    return any(when(ending) for when in _FOLLOWERS.values() if when)


class Aftermath:
    def __init__(self, engine: "Engine") -> None:
        self._engine, self.pulse = engine, Pulse()

    async def keep_following(self) -> None:
        while True:
            if rows := await _TAKE.all(self._engine.platform.db.pool):
                await asyncio.gather(*map(self._follow, rows))
            else:
                await self.pulse.wait(1)

    async def _follow(self, row: Row) -> None:
        try:
            ending = await self._ending(row)
            async with self._engine.platform.db.transaction("aftermath") as tx:
                if await _DONE.first(tx, id=row["run_id"], attempt=row["attempt"]) and ending:
                    for follower, when in _FOLLOWERS.items():
                        if when is None or when(ending):
                            await follower(self._engine, tx, ending)
        except UNAVAILABLE as fault:
            log.warning("What follows run %s waits for the database: %s", row["run_id"], fault)
        except Exception:
            log.exception("What follows run %s failed; it will be tried again", row["run_id"])

    async def _ending(self, row: Row) -> Ending | None:
        """None if the run has been deleted or retried since."""
        try:
            version = await self._engine.versions.get(row["version_id"])
            run = await get_run(version.scope, row["run_id"])
        except NotFound:
            return None
        current = run.attempt == row["attempt"]
        return Ending(version, run, decode_context(row["context"])) if current else None
