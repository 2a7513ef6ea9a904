"""What follows from a run's end: telling its parent, starting linked flows, raising alerts.

The commit that ends a run leaves a row if anything may follow. A worker then calls the
followers in the transaction that removes that row, so each takes effect exactly once. If one
fails, the others go on without it, and the row stays with the names of those that are done.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeAlias

from headrace.base.batches import Batch
from headrace.base.database import Row, Sql, Transaction
from headrace.base.errors import NotFound
from headrace.engine.flows.versions import Version
from headrace.engine.runs.engine import Engine
from headrace.engine.runs.reading import get_run
from headrace.engine.runs.record import Context, Run, decode_context

_TAKE = Sql("""
WITH due AS MATERIALIZED (
    SELECT run_id, attempt FROM aftermaths WHERE due_at <= clock_now()
    ORDER BY due_at LIMIT 50 FOR UPDATE SKIP LOCKED
)
UPDATE aftermaths a SET due_at = clock_now() + interval '10 seconds'
FROM due LEFT JOIN runs r ON r.id = due.run_id
WHERE (a.run_id, a.attempt) = (due.run_id, due.attempt)
RETURNING a.run_id, a.attempt, a.done, r.version_id, r.context
""")
# Neither finds the row if another worker has called a follower since it was read.
_UNCHANGED = "run_id = :run_id AND attempt = :attempt AND done = :before::text[]"
_ALL_DONE = Sql(f"DELETE FROM aftermaths WHERE {_UNCHANGED} RETURNING run_id")
_SOME_DONE = Sql(f"UPDATE aftermaths SET done = :done WHERE {_UNCHANGED} RETURNING run_id")
_ENDINGS = Batch("What follows run")
_CALLS = Batch("The follower")


@dataclass(frozen=True, slots=True)
class EndedRun:
    version: Version
    run: Run
    context: Context


CompletionHook: TypeAlias = Callable[[Engine, Transaction, EndedRun], Awaitable[None]]
Wanted: TypeAlias = Callable[[EndedRun], bool]

_FOLLOWERS: dict[CompletionHook, Wanted | None] = {}


def on_completion(when: Wanted | None) -> Callable[[CompletionHook], CompletionHook]:
    """Declare a follower, in a module of `engine.upkeep`. `when` is asked as every run ends,
    so it must be quick. With None, the follower is called at least for the runs of a flow that
    an enabled flow `listens_to` as `flow:<slug>`. A follower's name is stored, so keep it."""

    def declare(follower: CompletionHook) -> CompletionHook:
        _FOLLOWERS[follower] = when
        return follower

    return declare


def is_followed(ending: EndedRun) -> bool:
    return any(when(ending) for when in _FOLLOWERS.values() if when)


async def run_completion_hooks(engine: Engine) -> None:
    while True:
        if rows := await _TAKE.all(engine.platform.db.pool):
            await asyncio.gather(
                *(_ENDINGS.attempt(row["run_id"], _follow, engine, row) for row in rows)
            )
        else:
            await engine.completions_due.wait(1)


async def _follow(engine: Engine, row: Row) -> None:
    ending, done = await _ending(engine, row), list(row["done"])
    if ending is None:
        await _ALL_DONE.all(engine.platform.db.pool, before=done, **row)
        return
    left = [follower for follower in _FOLLOWERS if follower.__name__ not in done]

    async def call(followers: list[CompletionHook]) -> None:
        after = done + [follower.__name__ for follower in followers]
        record = _ALL_DONE if len(after) == len(row["done"]) + len(left) else _SOME_DONE
        async with engine.platform.db.transaction("aftermath") as tx:
            if not await record.first(tx, **dict(row, before=done, done=after)):
                return
            for follower in followers:
                if (when := _FOLLOWERS[follower]) is None or when(ending):
                    await follower(engine, tx, ending)
        done[:] = after

    named = {f"{each.__name__} of run {row['run_id']}": each for each in left}
    await _CALLS.together(named, call)


async def _ending(engine: Engine, row: Row) -> EndedRun | None:
    """None if the run has been deleted or retried since."""
    try:
        version = await engine.versions.get(row["version_id"])
        run = await get_run(version.scope, row["run_id"])
    except NotFound:
        return None
    current = run.attempt == row["attempt"]
    return EndedRun(version, run, decode_context(row["context"])) if current else None
