"""Sends the same statement for many runs at one moment in one round trip and one transaction.

A gathering is whatever comes while the one before it is under way, or else in one turn of the
event loop, so a lone run waits for nothing. If the database refuses it, or a lock holds it up,
each run commits alone, so none fails for another. Nor does cancelling one run stop the others.
"""

import asyncio
from contextlib import suppress
from typing import Any

import asyncpg

from headrace.base.database import Database, Row, Sql
from headrace.base.wakeup import Wakeup

_MOST = 64
_PATIENCE = 0.002
"""Seconds that a gathering waits for the one before it."""
_ALONE = object()
_ROLLED_BACK = (
    asyncpg.IntegrityConstraintViolationError,
    asyncpg.DataError,
    asyncpg.LockNotAvailableError,
    asyncpg.TransactionRollbackError,
    asyncpg.ProgramLimitExceededError,
)

_Gathering = dict[str, tuple[dict[str, Any], "asyncio.Future[Any]"]]


class CommitBatcher:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._open: dict[Sql, _Gathering] = {}
        self._under_way: dict[Sql, Wakeup] = {}
        self._sending: set[asyncio.Task[None]] = set()

    async def send(self, statement: Sql, values: dict[str, Any]) -> Row | None:
        """The statement takes a run's `id`, and gives at most one row, which has that `id`."""
        run_id, gathering = values["id"], self._open.get(statement)
        row: Any = _ALONE
        if gathering is None or (len(gathering) < _MOST and run_id not in gathering):
            answer = asyncio.get_running_loop().create_future()
            if gathering is None:
                await self._lead(statement, {run_id: (values, answer)})
            else:
                gathering[run_id] = (values, answer)
            row = await answer
        if row is _ALONE:
            row = next(iter(await statement.using(self._db.pool, values)), None)
        return row  # type: ignore[no-any-return]

    async def _lead(self, statement: Sql, gathering: _Gathering) -> None:
        """A gathering that others have joined is sent by a task of its own, which goes on if
        the run that began it is cancelled. A lone run saves that cost."""
        self._open[statement] = gathering
        try:
            before = self._under_way.get(statement)
            await (before.wait(_PATIENCE) if before else asyncio.sleep(0))
        except asyncio.CancelledError:
            next(iter(gathering.values()))[1].cancel()
            raise
        finally:
            del self._open[statement]
            if len(gathering) > 1:
                self._sending.add(task := asyncio.create_task(self._answer(statement, gathering)))
                task.add_done_callback(self._sending.discard)
        if len(gathering) == 1:
            await self._answer(statement, gathering)

    async def _answer(self, statement: Sql, gathering: _Gathering) -> None:
        ended = self._under_way[statement] = Wakeup()
        rows: dict[str, Any] = {}
        try:
            rows = await self._together(statement, gathering)
        except BaseException as fault:
            for _, answer in gathering.values():
                if not answer.done():
                    answer.set_exception(fault)
        finally:
            ended.set()
            if self._under_way.get(statement) is ended:
                del self._under_way[statement]
        for run_id, (_, answer) in gathering.items():
            if not answer.done():
                answer.set_result(rows.get(run_id))

    async def _together(self, statement: Sql, gathering: _Gathering) -> dict[str, Any]:
        every = [values for values, _ in gathering.values()]
        if len(every) == 1:
            rows = await statement.using(self._db.pool, every[0])
            return dict(zip(gathering, rows, strict=False))
        with suppress(*_ROLLED_BACK):
            return {row["id"]: row for row in await statement.many(self._db.hasty, every)}
        return dict.fromkeys(gathering, _ALONE)
