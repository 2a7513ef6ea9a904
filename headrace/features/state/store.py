"""State values. Whoever changes a key holds its lock until the transaction ends."""

from dataclasses import dataclass

from headrace.base import data
from headrace.base.data import Json
from headrace.base.database import Executor, Row, Sql, Transaction
from headrace.base.errors import Conflict, Invalid, TooLarge

MAX_KEYS = 10_000
MAX_BYTES = 64 * 1024

_SPACE = "solution_id = :solution_id AND test = :test AND owner_id = :owner_id"
_SHOWN = "key, value, updated_at, run_id"
_LOCK = Sql("SELECT pg_advisory_xact_lock(hashtextextended(:name, 0))")
_READ = Sql(f"SELECT {_SHOWN} FROM state_values WHERE {_SPACE} AND key = :key")
_LIST = Sql(f"""
SELECT {_SHOWN} FROM state_values
WHERE {_SPACE} AND key > :after AND strpos(lower(key), lower(:search)) > 0 ORDER BY key LIMIT :limit
""")
_COUNTS = Sql("""
SELECT f.slug, s.test, count(*) FROM state_values s LEFT JOIN flows f ON f.id = s.flow_id
WHERE s.solution_id = :solution_id GROUP BY f.slug, s.test ORDER BY f.slug, s.test
""")
_CHANGE = Sql(f"""
UPDATE state_values SET value = :value, updated_at = clock_now(), run_id = :run_id
WHERE {_SPACE} AND key = :key RETURNING {_SHOWN}
""")
_ADD = Sql(f"""
INSERT INTO state_values (solution_id, test, owner_id, key, flow_id, value, updated_at, run_id)
SELECT :solution_id, :test, :owner_id, :key, :flow_id, :value, clock_now(), :run_id
WHERE (SELECT count(*) FROM state_values WHERE solution_id = :solution_id AND test = :test) < :most
RETURNING {_SHOWN}
""")
_DELETE = Sql(f"DELETE FROM state_values WHERE {_SPACE} AND key = :key RETURNING {_SHOWN}")


@dataclass(frozen=True)
class Space:
    """The keys of one flow, or with no flow those that the Solution's flows share."""

    solution_id: str
    flow_id: str | None
    test: bool

    @property
    def _where(self) -> dict[str, Json]:
        return vars(self) | {"owner_id": self.flow_id or self.solution_id}

    async def resolve(self, on: Executor, key: str) -> str:
        """The key without spaces around it, unless a value is already stored with those spaces."""
        trimmed = key.strip()
        if trimmed == key or await self.read(on, key):
            return key
        if not trimmed:
            raise Invalid("A State key cannot be only spaces.", "empty_key")
        return trimmed

    async def lock(self, tx: Transaction, key: str) -> None:
        await _LOCK.all(tx, name=f"{self}/{key}")

    async def read(self, on: Executor, key: str) -> Row | None:
        return await _READ.first(on, key=key, **self._where)

    async def page(self, on: Executor, after: str, search: str, limit: int) -> list[Row]:
        return await _LIST.all(on, after=after, search=search, limit=limit, **self._where)

    async def write(self, tx: Transaction, key: str, value: Json, run_id: str | None) -> Row:
        """The key must be locked."""
        if len(encoded := data.encode(value)) > MAX_BYTES:
            raise TooLarge(f"A State value is limited to {MAX_BYTES // 1024} KB of JSON.")
        given = self._where | {"key": key, "value": encoded, "run_id": run_id}
        row = await _CHANGE.first(tx, **given) or await _ADD.first(tx, most=MAX_KEYS, **given)
        if row is None:
            message = f"The Solution has the limit of {MAX_KEYS:,} State keys. Delete some."
            raise Conflict(message, "state_full")
        return row

    async def delete(self, tx: Transaction, key: str) -> Row | None:
        """The key must be locked."""
        return await _DELETE.first(tx, key=key, **self._where)


async def spaces_in_use(on: Executor, solution_id: str) -> list[Row]:
    """Each with its flow's `slug`, `test` and the `count` of its keys."""
    return await _COUNTS.all(on, solution_id=solution_id)
