"""Group commit: sends one statement for many runs in one round trip and one transaction.

A batch is whatever arrives while the previous batch is in flight, or else within one turn of the
event loop, so a lone run waits for nothing. If the database refuses a batch, or a lock delays it,
each run commits alone, so none fails because of another. Cancelling one run does not stop the
others.
"""

import asyncio
from contextlib import suppress
from typing import Any

import asyncpg

from headrace.base.database import Database, Row, Sql
from headrace.base.waiting import Wakeup

_MAX_BATCH = 64
_MAX_WAIT = 0.002
"""Seconds that a batch waits for the previous one."""
_SEND_ALONE = object()
_ROLLED_BACK = (
    asyncpg.IntegrityConstraintViolationError,
    asyncpg.DataError,
    asyncpg.LockNotAvailableError,
    asyncpg.TransactionRollbackError,
    asyncpg.ProgramLimitExceededError,
)

_Batch = dict[str, tuple[dict[str, Any], "asyncio.Future[Any]"]]


class CommitBatcher:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._collecting: dict[Sql, _Batch] = {}
        self._in_flight: dict[Sql, Wakeup] = {}
        self._sending: set[asyncio.Task[None]] = set()

    async def send(self, statement: Sql, values: dict[str, Any]) -> Row | None:
        """The statement must take a run's `id` and return at most one row, with that `id`."""
        run_id, batch = values["id"], self._collecting.get(statement)
        row: Any = _SEND_ALONE
        if batch is None or (len(batch) < _MAX_BATCH and run_id not in batch):
            result = asyncio.get_running_loop().create_future()
            if batch is None:
                await self._collect(statement, {run_id: (values, result)})
            else:
                batch[run_id] = (values, result)
            row = await result
        if row is _SEND_ALONE:
            row = next(iter(await statement.using(self._db.urgent, values)), None)
        return row  # type: ignore[no-any-return]

    async def _collect(self, statement: Sql, batch: _Batch) -> None:
        """Collect a batch and send it. A batch of several runs is sent by its own task, which goes
        on if the run that began it is cancelled. A lone run saves the cost of that task."""
        self._collecting[statement] = batch
        try:
            previous = self._in_flight.get(statement)
            await (previous.wait(_MAX_WAIT) if previous else asyncio.sleep(0))
        except asyncio.CancelledError:
            next(iter(batch.values()))[1].cancel()
            raise
        finally:
            del self._collecting[statement]
            if len(batch) > 1:
                self._sending.add(task := asyncio.create_task(self._flush(statement, batch)))
                task.add_done_callback(self._sending.discard)
        if len(batch) == 1:
            await self._flush(statement, batch)

    async def _flush(self, statement: Sql, batch: _Batch) -> None:
        finished = self._in_flight[statement] = Wakeup()
        rows: dict[str, Any] = {}
        try:
            rows = await self._execute(statement, batch)
        except BaseException as error:
            for _, result in batch.values():
                if not result.done():
                    result.set_exception(error)
        finally:
            finished.set()
            if self._in_flight.get(statement) is finished:
                del self._in_flight[statement]
        for run_id, (_, result) in batch.items():
            if not result.done():
                result.set_result(rows.get(run_id))

    async def _execute(self, statement: Sql, batch: _Batch) -> dict[str, Any]:
        arguments = [values for values, _ in batch.values()]
        if len(arguments) == 1:
            rows = await statement.using(self._db.urgent, arguments[0])
            return dict(zip(batch, rows, strict=False))
        with suppress(*_ROLLED_BACK):
            return {
                row["id"]: row for row in await statement.many(self._db.no_wait_pool, arguments)
            }
        return dict.fromkeys(batch, _SEND_ALONE)
