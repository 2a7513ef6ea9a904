"""Imports a table file into a Fact Base."""

from typing import IO, Annotated, Literal

from pydantic import Field

from headrace.base.errors import Invalid
from headrace.engine.fields import OneOrMore
from headrace.engine.files.formats.options import Reading
from headrace.engine.files.formats.reading import read_rows
from headrace.tenants import quotas
from headrace.tenants.facts import catalogue
from headrace.tenants.facts.bases import transaction_in
from headrace.tenants.facts.inference import Inference
from headrace.tenants.facts.sessions import LONGEST_SECONDS
from headrace.tenants.facts.shapes import Written
from headrace.tenants.facts.spellings import DateOrder, DecimalSign
from headrace.tenants.facts.upserting import Upsert
from headrace.tenants.scope import Scope

MAX_BYTES = 200 * 1024 * 1024


class Import(Reading):
    key: Annotated[list[str], OneOrMore] = Field(default_factory=list)
    """The columns that tell rows apart. A row with a known key is changed."""
    mode: Literal["add", "replace"] = "add"
    """Whether the table's rows are kept, or deleted first."""
    decimal: DecimalSign | None = None
    """The decimal sign, for numbers such as 1,250 that do not show it."""
    dates: DateOrder | None = None
    """The order in dates such as 01/02/2027 that do not show it."""


class Imported(Written):
    notes: list[str]
    """What is unclear in columns that look like numbers or dates."""


async def import_table(
    scope: Scope, slug: str, table: str, file: IO[bytes], name: str, how: Import
) -> Imported:
    """A first reading of the whole file shows its spellings, and the types for a new table."""
    quotas.check_storage(scope)
    async with transaction_in(scope, slug, "writer", LONGEST_SECONDS) as connection:
        inference = Inference(how.decimal, how.dates)
        file.seek(0)
        async for batch in read_rows(file, name, how):
            inference.see(batch)
        if new := not await catalogue.has_table(connection, table):
            if not (types := inference.types()):
                raise Invalid(f"{name} has no rows to make a table from.", "invalid_file")
            await catalogue.create_table(connection, table, types, how.key)
        elif how.mode == "replace":
            await connection.execute(f"DELETE FROM {catalogue.table_name(table)}")
        upsert = Upsert(connection, table, how.key, ignore_extra=False)
        await upsert.begin()
        readers = inference.readers(upsert.column_types())
        file.seek(0)
        async for batch in read_rows(file, name, how):
            for column, read in readers.items():
                for row in batch:
                    if type(cell := row.get(column)) is str:
                        row[column] = read(cell)
            await upsert.add(batch)
        written = upsert.result()
        if how.mode == "replace" and (rejected := written["rejected"]):
            message = f"Nothing was replaced. Row {rejected[0]['number']}: {rejected[0]['cause']}"
            raise Invalid(message, "rows_rejected", rejected=rejected)
        if how.mode == "replace" and not written["written"]:
            raise Invalid(f"{name} has no rows, so nothing was replaced.", "invalid_file")
        notes = inference.notes(None if new else upsert.column_types())
        return Imported(**written, notes=notes)
