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


class EditableResource(Editable):
    """A Solution's resource. Its id counts, so one that is deleted and made again has changed."""

    def __init__(
        self, noun: str, table: str, columns: str, named: str = "slug = :slug", kind: str = "true"
    ) -> None:
        """`named` and `kind` are SQL conditions, for one resource and for all of this kind."""
        every = f"{table} WHERE solution_id = :solution_id AND {kind}"
        super().__init__(noun, f"id, {columns}", f"{every} AND {named}")
        self._list = Sql(f"SELECT slug, id, {columns} FROM {every}")

    async def read_revisions(self, on: Executor, solution_id: str) -> dict[str, str]:
        """By slug. Read them before the list that they go with, so that they are never newer."""
        rows = await self._list.all(on, solution_id=solution_id)
        return {row["slug"]: self.revision_of(row) for row in rows}
