"""Lets any number of waiters hear of changes to database rows, for one query between them."""

import asyncio
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from contextvars import Context
from time import monotonic

from headrace.base.batches import Batch
from headrace.base.database import Database, Sql

_KEYS_A_SECOND = 1000
"""With more keys than this allows, queries are further apart, so that their cost stays the same."""
_UNREAD = object()
_POLLS = Batch("The look for changes to", longest_pause=1)


class ChangePoller:
    def __init__(self, db: Database, what: str, query: Sql, every: float) -> None:
        """`query` gives a key and a fingerprint for each of `:keys` that has a row."""
        self._db, self._what, self._query, self._every = db, what, query, every
        self._watchers: dict[Hashable, dict[Callable[[], None], object]] = {}
        """For each key: its callbacks, with the fingerprint that each was last told of."""
        self._task: asyncio.Task[None] | None = None
        self.is_stopping: Callable[[], bool] = lambda: False
        """While this is true, every watcher is called."""

    @contextmanager
    def watching(self, key: Hashable, on_change: Callable[[], None]) -> Iterator[None]:
        """`on_change` is also called after the first query, so that no change can be missed."""
        self._watchers.setdefault(key, {})[on_change] = _UNREAD
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._poll(), context=Context())
        try:
            yield
        finally:
            del self._watchers[key][on_change]
            if not self._watchers[key]:
                del self._watchers[key]

    async def aclose(self) -> None:
        if self._task:
            self._task.cancel()
            with suppress(asyncio.CancelledError):
                await self._task

    async def _poll(self) -> None:
        read_at = 0.0
        while self._watchers:
            if self.is_stopping():
                self._tell(dict.fromkeys(self._watchers, object()))
            elif monotonic() >= read_at + len(self._watchers) / _KEYS_A_SECOND:
                read_at = monotonic()
                await _POLLS.attempt(self._what, self._read)
            await asyncio.sleep(self._every)

    async def _read(self) -> None:
        found: dict[Hashable, object] = dict.fromkeys(self._watchers)
        rows = await self._query.all(self._db.pool, keys=list(found))
        self._tell(found | {row[0]: row[1] for row in rows})

    def _tell(self, fingerprints: dict[Hashable, object]) -> None:
        for key, fingerprint in fingerprints.items():
            callbacks = self._watchers.get(key, {})
            for on_change, told in callbacks.items():
                if told != fingerprint:
                    callbacks[on_change] = fingerprint
                    on_change()
