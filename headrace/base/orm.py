"""Runs a SQLModel session on an asyncpg connection that is already in a transaction.

The connection's pool and its transaction belong to `database.py`. SQLAlchemy only sends statements:
it never begins, commits, configures or closes anything.
"""

from typing import Any

import asyncpg
from sqlalchemy import Engine, NullPool, make_url
from sqlalchemy.dialects.postgresql.asyncpg import AsyncAdapt_asyncpg_connection, PGDialect_asyncpg
from sqlalchemy.ext.asyncio import AsyncEngine
from sqlalchemy.util import LRUCache
from sqlmodel.ext.asyncio.session import AsyncSession

_URL = make_url("postgresql+asyncpg://")
_DIALECT: Any = PGDialect_asyncpg(dbapi=PGDialect_asyncpg.import_dbapi())  # type: ignore[no-untyped-call]
# `Sql` statements read JSON columns as text, so SQLAlchemy has to parse them itself.
_DIALECT.supports_native_json_deserialization = False
_OPTIONS: Any = {"compiled_cache": LRUCache(500)}


class CachingConnection(asyncpg.Connection):
    """Keeps the statements that SQLAlchemy prepares in asyncpg's own cache. SQLAlchemy cannot
    keep them, because asyncpg invalidates its handles when a connection returns to the pool."""

    async def prepare(self, query: str, **options: Any) -> Any:
        return await self._prepare(query, use_cache=True, **options)  # type: ignore[attr-defined]


class _BorrowedConnection:
    """The part of a connection that SQLAlchemy may use."""

    def __init__(self, connection: Any) -> None:
        self.prepare, self.executemany = connection.prepare, connection.executemany

    def is_closed(self) -> bool:
        return False

    async def close(self, **options: Any) -> None:
        pass

    def terminate(self) -> None:
        pass


def session_on(connection: Any) -> AsyncSession:
    adapter: Any = AsyncAdapt_asyncpg_connection(  # type: ignore[no-untyped-call]
        _DIALECT.dbapi, _BorrowedConnection(connection), prepared_statement_cache_size=0
    )
    adapter.autocommit = True
    pool = NullPool(lambda: adapter, dialect=_DIALECT, reset_on_return=None)
    engine = Engine(
        pool, _DIALECT, _URL, query_cache_size=0, execution_options=_OPTIONS, hide_parameters=True
    )
    return AsyncSession(AsyncEngine(engine))
