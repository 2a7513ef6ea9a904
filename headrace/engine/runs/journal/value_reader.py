"""Loads the large values that stored JSON refers to, and no others."""

from typing import Any

from headrace.base import data, memory
from headrace.base.data import Json
from headrace.base.database import Executor, Sql, Transaction
from headrace.base.spool import PIECE
from headrace.engine.declarations.outcomes import Entry
from headrace.engine.runs.journal.large_values import (
    USUAL_DECODED_COPIES,
    Packer,
    Unpacker,
    ValueRow,
    decoder,
    references_in,
)

_WANTED = """
SELECT number, base, value FROM large_values WHERE run_id = :id AND number = ANY(:numbers::int[])
UNION ALL SELECT 0, NULL, payload FROM runs WHERE id = :id AND 0 = ANY(:numbers::int[])
"""
_SIZE = Sql(f"SELECT coalesce(sum(length(value)), 0) FROM ({_WANTED}) wanted")
_ROWS = Sql(_WANTED)
_WITH_BASES = Sql("""
WITH RECURSIVE parts AS (
    SELECT number, base, value FROM large_values
    WHERE run_id = :id AND number = ANY(:numbers::int[])
    UNION
    SELECT v.number, v.base, v.value FROM parts, LATERAL (
        SELECT * FROM large_values WHERE run_id = :id AND number = parts.base OFFSET 0) v
) TABLE parts
""")


class ValueReader:
    """Holds on to what it has loaded, so use one for a bounded piece of work."""

    def __init__(self, on: Executor, run_id: str, packer: Packer | None = None) -> None:
        self._on, self._run_id, self._unpacker = on, run_id, Unpacker({}, packer)
        self.size = 0
        """How many bytes it has loaded."""

    async def decode(self, json: bytes, kind: Any = Any) -> Json:
        rows, wanted = self._unpacker.rows, references_in(json)
        while wanted := wanted - rows.keys():
            await self._reserve(wanted)
            found = await self._fetch(_ROWS, wanted)
            if bases := {row.base for row in found.values() if row.base} - rows.keys():
                await self._fetch(_WITH_BASES, bases)
            objects = (row.json for n, row in found.items() if n and row.json.startswith(b"{"))
            wanted = set[int]().union(*map(references_in, objects))
        return decoder(kind, self._unpacker)(json)

    async def fill(self, entry: Entry) -> Entry:
        """Return the entry with the values in place of its references."""
        filled: Entry = await self.decode(data.encode(entry), Entry)
        return filled

    async def _reserve(self, numbers: set[int]) -> None:
        """A transaction must not wait for memory. Its values are counted with the next commit."""
        if not isinstance(self._on, Transaction):
            ((size,),) = await _SIZE.all(self._on, id=self._run_id, numbers=list(numbers))
            if size > PIECE:
                await memory.reserve((2 + USUAL_DECODED_COPIES) * size)

    async def _fetch(self, query: Sql, numbers: set[int]) -> dict[int, ValueRow]:
        rows = await query.all(self._on, id=self._run_id, numbers=list(numbers))
        found = {number: ValueRow(base, json) for number, base, json in rows}
        self._unpacker.rows.update(found)
        self.size += sum(len(row.json) for row in found.values())
        return found
