"""Sends the same statement for many runs at one moment in one round trip and one transaction.

Nothing waits for company: a gathering is whatever one turn of the event loop brings. If the
database refuses it, or a lock holds it up, each run commits alone, so none fails for another.
"""

import asyncio
from contextlib import suppress
from typing import Any

import asyncpg

from headrace.tenants.database import Database, Row, Sql

_MOST = 64
_ALONE = object()
_ROLLED_BACK = (
    asyncpg.IntegrityConstraintViolationError,
    asyncpg.DataError,
    asyncpg.LockNotAvailableError,
    asyncpg.TransactionRollbackError,
    asyncpg.ProgramLimitExceededError,
)

_Gathering = dict[str, tuple[dict[str, Any], "asyncio.Future[Any]"]]


class Gatherer:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._open: dict[Sql, _Gathering] = {}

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
        self._open[statement] = gathering
        rows: dict[str, Any] = {}
        try:
            try:
                await asyncio.sleep(0)
            finally:
                del self._open[statement]
            rows = await self._together(statement, gathering)
        except BaseException as fault:
            for _, answer in gathering.values():
                if not answer.done():
                    answer.set_exception(fault)
        for run_id, (_, answer) in gathering.items():
            if not answer.done():
                answer.set_result(rows.get(run_id))

    async def _together(self, statement: Sql, gathering: _Gathering) -> dict[str, Any]:
        if len(gathering) > 1:
            with suppress(*_ROLLED_BACK):
                every = [values for values, _ in gathering.values()]
                return {row["id"]: row for row in await statement.many(self._db.hasty, every)}
        return dict.fromkeys(gathering, _ALONE)
