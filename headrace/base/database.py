"""PostgreSQL: SQLModel sessions for ordinary work, and named SQL on asyncpg for the hot path."""

import asyncio
import re
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, TypeAlias, TypeVar

import asyncpg
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as NoneFree
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine
from sqlmodel.ext.asyncio.session import AsyncSession

from headrace.base.crash_points import Point, reach

T = TypeVar("T")
Row: TypeAlias = asyncpg.Record
Pool: TypeAlias = "asyncpg.Pool[Row]"
Executor: TypeAlias = Any
"""A pool or a Transaction."""


class DatabaseDown(ConnectionError):
    """No connection could be made."""


OUTAGE = (
    DatabaseDown,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.ObjectNotInPrerequisiteStateError,
    asyncpg.ReadOnlySQLTransactionError,
    asyncpg.IdleInTransactionSessionTimeoutError,
    asyncpg.TransactionRollbackError,
    asyncpg.PostgresSystemError,
)
"""What is raised while the database is down, restarting, full or failing over."""
UNAVAILABLE = (OSError, *OUTAGE)
"""For code that talks to nothing but the database, where any OSError is an outage too."""

PROCESS = f"headrace {secrets.token_hex(4)}"
"""How PostgreSQL lists this process's connections, before the schema revision that it knows."""
_POSTGRES_EPOCH = 946_684_800


class Sql:
    """A statement with `:named` parameters. Ids come and go as text, times as Unix seconds."""

    def __init__(self, text: str) -> None:
        parameter = re.compile(r"(?<![:\w]):([a-z_]+)")
        self._names = list(dict.fromkeys(parameter.findall(text)))
        self._text = parameter.sub(lambda found: f"${self._names.index(found[1]) + 1}", text)

    async def all(self, on: Executor, **values: Any) -> list[Row]:
        return await self.using(on, values)

    async def first(self, on: Executor, **values: Any) -> Row | None:
        rows = await self.using(on, values)
        return rows[0] if rows else None

    async def using(self, on: Executor, values: Mapping[str, Any]) -> list[Row]:
        rows: list[Row] = await on.fetch(self._text, *map(values.__getitem__, self._names))
        return rows

    async def many(self, on: Executor, each: Iterable[Mapping[str, Any]]) -> list[Row]:
        """Once for each set of values, all in one round trip and one transaction."""
        arguments = [tuple(map(values.__getitem__, self._names)) for values in each]
        rows: list[Row] = await on.fetchmany(self._text, arguments)
        return rows


class Clock:
    """The database's `clock_now()`, followed locally. Every due time comes from it."""

    def __init__(self) -> None:
        self._skew = 0.0

    def now(self) -> float:
        return time.time() + self._skew

    def after(self, **delta: float) -> datetime:
        return datetime.fromtimestamp(self.now(), UTC) + timedelta(**delta)

    async def set_by(self, db: "Database") -> None:
        asked_at = time.time()
        self.observe(await db.pool.fetchval("SELECT clock_now()"), asked_at)

    def observe(self, database_now: float, asked_at: float) -> None:
        """Take a reading from a statement that was sent at `asked_at` (by `time.time()`)."""
        lowest, highest = database_now - time.time(), database_now - asked_at
        self._skew = min(max(self._skew, lowest), highest)


async def retry_during_outage(work: Callable[[], Awaitable[T]]) -> T:
    """Sit out an outage, however long. `work` must bear being done twice."""
    pause = 0.05
    while True:
        try:
            return await work()
        except UNAVAILABLE:
            await asyncio.sleep(pause)
            pause = min(pause * 2, 1)


async def _connect(url: str, **options: Any) -> Any:
    try:
        return await asyncpg.connect(url, timeout=10, **options)
    except (OSError, asyncpg.PostgresError) as fault:
        # Whatever its code: on a full disk, PostgreSQL refuses a login with an internal error.
        raise DatabaseDown(str(fault) or "no answer in 10 s") from fault


def sessions_for(url: str, name: str | None = None, **options: Any) -> AsyncEngine:
    """asyncpg reads the URL, so that it means the same here as on the hot path."""
    connect = partial(_connect, url, server_settings={"application_name": name} if name else None)
    return create_async_engine("postgresql+asyncpg://", async_creator=connect, **options)


class Transaction:
    """An executor for Sql, with things to do once it has committed."""

    def __init__(self, connection: Any) -> None:
        self._connection, self.fetch = connection, connection.fetch
        self.callbacks: list[Callable[[], object]] = []

    def after(self, callback: Callable[[], object]) -> None:
        self.callbacks.append(callback)

    @asynccontextmanager
    async def savepoint(self) -> AsyncIterator[None]:
        """If the block raises, what it did is undone and the transaction can go on."""
        callbacks = len(self.callbacks)
        try:
            async with self._connection.transaction():
                yield
        except Exception:
            del self.callbacks[callbacks:]
            raise


class Database:
    def __init__(self, pool: Pool, hasty: Pool, reserved: Pool, engine: AsyncEngine) -> None:
        self.pool, self._engine = pool, engine
        self.hasty = hasty
        """Its statements fail rather than wait long for a lock."""
        self.reserved = reserved
        """For the loop that keeps the leases, which must not wait behind the runs' commits."""
        # Work inside a transaction may read through the pool, so some connections stay free.
        self._transactions = asyncio.Semaphore(max(1, pool.get_max_size() // 2))

    @asynccontextmanager
    async def session(self) -> AsyncIterator[AsyncSession]:
        """One transaction, committed unless the block raises."""
        try:
            async with AsyncSession(self._engine, expire_on_commit=False) as made, made.begin():
                yield made
        except NoneFree:
            raise DatabaseDown("no connection became free") from None
        except DBAPIError as fault:
            if fault.orig and isinstance(cause := fault.orig.__cause__, UNAVAILABLE):
                raise cause from None
            raise

    @asynccontextmanager
    async def transaction(self, point: Point = "transaction") -> AsyncIterator[Transaction]:
        """Never open one inside another."""
        async with self._transactions, self.pool.acquire() as connection, connection.transaction():
            yield (tx := Transaction(connection))
            reach("before", point)
        reach("after", point)
        for callback in tx.callbacks:
            callback()


async def _prepare(connection: "asyncpg.Connection[Row]") -> None:
    await connection.set_type_codec("uuid", schema="pg_catalog", encoder=str, decoder=str)
    await connection.set_type_codec(
        "timestamptz",
        schema="pg_catalog",
        format="tuple",
        encoder=lambda seconds: (round((seconds - _POSTGRES_EPOCH) * 1e6),),
        decoder=lambda micros: micros[0] / 1e6 + _POSTGRES_EPOCH,
    )


async def _no_reset(connection: object) -> None:
    """Saves a round trip for each statement, so only transaction-local settings may be used."""


@asynccontextmanager
async def open_database(url: str, size: int, revision: str = "any") -> AsyncIterator[Database]:
    """The database refuses these connections once it has been migrated beyond `revision`."""
    # The queue swings between empty and huge; a plan made while it was empty must still index.
    settings = {"jit": "off", "enable_seqscan": "off", "synchronous_commit": "on"}
    # A process that freezes or is cut off within a transaction must not keep its locks.
    settings["idle_in_transaction_session_timeout"] = "15s"
    settings["application_name"] = name = f"{PROCESS} {revision}"
    engine = sessions_for(
        url, name, pool_size=3, max_overflow=5, pool_pre_ping=True, hide_parameters=True
    )
    create = partial(asyncpg.create_pool, url, connect=_connect, init=_prepare, reset=_no_reset)
    async with (
        create(min_size=0, max_size=size, server_settings=settings) as pool,
        create(min_size=0, max_size=3, server_settings=settings | {"lock_timeout": "100"}) as hasty,
        create(min_size=0, max_size=1, server_settings=settings) as reserved,
    ):
        try:
            yield Database(pool, hasty, reserved, engine)
        finally:
            await engine.dispose()
