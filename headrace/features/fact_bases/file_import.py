"""Imports a table file into a Fact Base."""

from collections.abc import AsyncGenerator
from typing import IO, Annotated, Literal

from pydantic import Field

from headrace.base.errors import Invalid
from headrace.engine.declarations.fields import OneOrMore
from headrace.engine.declarations.file_formats import Reading
from headrace.features.fact_bases import catalogue
from headrace.features.fact_bases.bases import transaction_in
from headrace.features.fact_bases.inference import Inference
from headrace.features.fact_bases.loading import load, write
from headrace.features.fact_bases.sessions import LONGEST_SECONDS
from headrace.features.fact_bases.shapes import Loaded
from headrace.features.fact_bases.step_access import Spelled
from headrace.features.fact_bases.upsert import Upsert
from headrace.features.files.formats.grid import Row
from headrace.features.files.formats.reading import read_rows
from headrace.tenants import quotas
from headrace.tenants.scope import Scope

MAX_BYTES = 200 * 1024 * 1024


class Import(Reading, Spelled):
    key: Annotated[list[str], OneOrMore] = Field(default_factory=list)
    """The columns that tell rows apart. A row with a known key is changed."""
    mode: Literal["add", "replace"] = "add"
    """Whether the table's rows are kept, or deleted first."""


async def import_table(
    scope: Scope, slug: str, table: str, file: IO[bytes], name: str, how: Import
) -> Loaded:
    """A new table gets its types from a first reading of the whole file."""

    async def batches() -> AsyncGenerator[list[Row], None]:
        file.seek(0)
        async for batch in read_rows(file, name, how):
            yield batch

    quotas.check_storage(scope)
    async with transaction_in(scope, slug, "writer", LONGEST_SECONDS) as connection:
        inference = Inference(how.decimal, how.dates)
        upsert = Upsert(connection, table, how.key, ignore_extra=False)
        if await catalogue.has_table(connection, table):
            if how.mode == "replace":
                await connection.execute(f"DELETE FROM {catalogue.table_name(table)}")
            await upsert.begin()
            written = await load(upsert, batches, inference)
        else:
            async for batch in batches():
                inference.see(batch)
            if not (types := inference.types()):
                raise Invalid(f"{name} has no rows to make a table from.", "invalid_file")
            await catalogue.create_table(connection, table, types, how.key)
            await upsert.begin()
            await write(upsert, batches, inference.readers(types))
            written = Loaded(**upsert.result(), notes=inference.notes())
        if how.mode == "replace" and (rejected := written["rejected"]):
            message = f"Nothing was replaced. Row {rejected[0]['number']}: {rejected[0]['cause']}"
            raise Invalid(message, "rows_rejected", rejected=rejected)
        if how.mode == "replace" and not written["written"]:
            raise Invalid(f"{name} has no rows, so nothing was replaced.", "invalid_file")
        return written
