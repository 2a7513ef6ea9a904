"""Stores State values. A transaction that changes a key holds that key's lock until it ends."""

from dataclasses import dataclass

from headrace.base import data
from headrace.base.data import Json
from headrace.base.database import Executor, Row, Sql, Transaction
from headrace.base.errors import Conflict, Invalid, NotFound, TooLarge
from headrace.engine.flows.drafts import get_flow
from headrace.tenants.scope import Scope

MAX_KEYS = 10_000
MAX_BYTES = 64 * 1024

_IN_NAMESPACE = "solution_id = :solution_id AND test = :test AND owner_id = :owner_id"
_COLUMNS = "key, value, updated_at, run_id"
_LOCK = Sql("SELECT pg_advisory_xact_lock(hashtextextended(:name, 0))")
_READ = Sql(f"SELECT {_COLUMNS} FROM state_values WHERE {_IN_NAMESPACE} AND key = :key")
_LIST = Sql(f"""
SELECT {_COLUMNS} FROM state_values
WHERE {_IN_NAMESPACE} AND key > :after AND strpos(lower(key), lower(:search)) > 0
ORDER BY key LIMIT :limit
""")
_COUNTS = Sql("""
SELECT f.slug, s.test, count(*) FROM state_values s LEFT JOIN flows f ON f.id = s.flow_id
WHERE s.solution_id = :solution_id GROUP BY f.slug, s.test ORDER BY f.slug, s.test
""")
_UPDATE = Sql(f"""
UPDATE state_values SET value = :value, updated_at = clock_now(), run_id = :run_id
WHERE {_IN_NAMESPACE} AND key = :key RETURNING {_COLUMNS}
""")
_INSERT = Sql(f"""
INSERT INTO state_values (solution_id, test, owner_id, key, flow_id, value, updated_at, run_id)
SELECT :solution_id, :test, :owner_id, :key, :flow_id, :value, clock_now(), :run_id
WHERE (SELECT count(*) FROM state_values WHERE solution_id = :solution_id AND test = :test) < :limit
RETURNING {_COLUMNS}
""")
_DELETE = Sql(f"DELETE FROM state_values WHERE {_IN_NAMESPACE} AND key = :key RETURNING {_COLUMNS}")


@dataclass(frozen=True)
class Space:
    """The keys of one flow or, if `flow_id` is None, the keys that a Solution's flows share."""

    solution_id: str
    flow_id: str | None
    test: bool

    @property
    def _params(self) -> dict[str, Json]:
        return vars(self) | {"owner_id": self.flow_id or self.solution_id}

    async def resolve(self, on: Executor, key: str) -> str:
        """Trim the key, unless a value is already stored under the untrimmed key."""
        trimmed = key.strip()
        if trimmed == key or await self.read(on, key):
            return key
        if not trimmed:
            raise Invalid("A State key cannot be only spaces.", "empty_key")
        return trimmed

    async def lock(self, tx: Transaction, key: str) -> None:
        await _LOCK.all(tx, name=f"{self}/{key}")

    async def read(self, on: Executor, key: str) -> Row | None:
        return await _READ.first(on, key=key, **self._params)

    async def page(self, on: Executor, after: str, search: str, limit: int) -> list[Row]:
        return await _LIST.all(on, after=after, search=search, limit=limit, **self._params)

    async def write(self, tx: Transaction, key: str, value: Json, run_id: str | None) -> Row:
        """The key must be locked."""
        if len(encoded := data.encode(value)) > MAX_BYTES:
            raise TooLarge(f"A State value is limited to {MAX_BYTES // 1024} KB of JSON.")
        params = self._params | {"key": key, "value": encoded, "run_id": run_id}
        row = await _UPDATE.first(tx, **params) or await _INSERT.first(tx, limit=MAX_KEYS, **params)
        if row is None:
            message = f"The Solution has the limit of {MAX_KEYS:,} State keys. Delete some."
            raise Conflict(message, "state_full")
        return row

    async def delete(self, tx: Transaction, key: str) -> Row | None:
        """The key must be locked."""
        return await _DELETE.first(tx, key=key, **self._params)


async def namespaces_in_use(on: Executor, solution_id: str) -> list[Row]:
    """The namespaces that have keys, each with its flow's `slug`, `test` and a `count`."""
    return await _COUNTS.all(on, solution_id=solution_id)


async def _namespace(scope: Scope, flow: str, test: bool, search_text: str = "") -> Space:
    """The namespace that the API or a page names. An empty `flow` means the shared keys."""
    if "\0" in search_text:
        raise Invalid("A key cannot hold a null character.")
    return Space(scope.solution.id, (await get_flow(scope, flow)).id if flow else None, test)


async def list_values(
    scope: Scope, flow: str, test: bool, after: str, search: str, limit: int
) -> list[Row]:
    namespace = await _namespace(scope, flow, test, after + search)
    return await namespace.page(scope.db, after, search, limit)


def _no_such_key(key: str) -> NotFound:
    return NotFound(f"There is no State key {key[:200]!r}.")


async def get_value(scope: Scope, flow: str, test: bool, key: str) -> Row:
    namespace = await _namespace(scope, flow, test, key)
    if (row := await namespace.read(scope.db, key)) is None:
        raise _no_such_key(key)
    return row


async def set_value(
    scope: Scope, flow: str, test: bool, key: str, value: Json, new: bool = False
) -> Row:
    namespace = await _namespace(scope, flow, test)
    async with scope.platform.db.transaction() as tx:
        key = await namespace.resolve(tx, key)
        await namespace.lock(tx, key)
        if new and await namespace.read(tx, key):
            raise Conflict(f"'{key}' already has a value. Edit that one.", "name_taken")
        return await namespace.write(tx, key, value, None)


async def delete_value(scope: Scope, flow: str, test: bool, key: str) -> None:
    """The key is not trimmed, so that deleting "a " twice cannot also delete "a"."""
    namespace = await _namespace(scope, flow, test, key)
    async with scope.platform.db.transaction() as tx:
        await namespace.lock(tx, key)
        if await namespace.delete(tx, key) is None:
            raise _no_such_key(key)
