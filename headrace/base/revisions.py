"""Revisions, which keep a change that was made to an old copy from undoing a newer one."""

from collections.abc import Mapping, Sequence
from typing import Any

from headrace.base.database import Executor, Sql
from headrace.base.names import digest

ABSENT = "0"
"""The revision of something that does not exist."""


class Editable:
    """A kind of thing that people edit. Its revision is a hash of `columns`, so whoever changes
    one of them moves it, and what the server keeps for itself in other columns does not."""

    def __init__(self, noun: str, columns: str, source: str, in_body: Sequence[str] = ()) -> None:
        """`source` is the SQL after FROM that finds one. Its parameters are `tenant_id`,
        `solution_id`, `person_id`, those of the address, and the body's fields in `in_body`."""
        self.noun, self.in_body = noun, in_body
        self._columns = [each.partition("::")[0] for each in columns.split(", ")]
        self._query = Sql(f"SELECT {columns} FROM {source}")

    def revision_of(self, row: Any) -> str:
        """Of a row that has been loaded already, as a mapping or a record."""
        return digest(repr(self.content_of(row))).hex()[:20]

    def content_of(self, row: Any) -> object:
        return [row[name] for name in self._columns]

    async def read_revision(self, on: Executor, parameters: Mapping[str, Any]) -> str:
        rows = await self._query.using(on, parameters)
        return self.revision_of(rows[0]) if rows else ABSENT
