from collections.abc import AsyncGenerator
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, WithJsonSchema

from headrace.base import data
from headrace.base.data import Json
from headrace.engine.declarations.fields import FIXED, OneOrMore
from headrace.engine.declarations.file_formats import Reading
from headrace.engine.declarations.files import is_reference
from headrace.engine.declarations.outcomes import Changes, Result
from headrace.engine.declarations.registry import step
from headrace.engine.runs.context import StepContext
from headrace.features.fact_bases.shapes import ColumnType, Loaded
from headrace.features.fact_bases.step_access import (
    InDatabase,
    Spelled,
    check_database,
    transaction,
)
from headrace.features.files.step_access import source_of

_BATCH = 2000


def _rows(value: Json) -> Json:
    if type(value) is not list and not is_reference(value):
        raise ValueError(f"This must be a list of objects or a file, not {data.describe(value)}")
    return value


class UpsertRows(Spelled, InDatabase):
    table: Annotated[str, FIXED, Field(min_length=1)]
    """The table's name, exactly."""
    key: Annotated[list[str], OneOrMore, FIXED, Field(min_length=1)]
    """The columns that tell rows apart. They need a primary key or a unique index."""
    rows: Annotated[Json, AfterValidator(_rows), WithJsonSchema({"type": "string"})]
    """A list of objects, or a table file of any size."""
    extra_columns: Literal["fail", "ignore"] = "fail"
    """What to do about a column that the table lacks."""
    create: Annotated[dict[str, ColumnType] | None, FIXED] = None
    """Columns and their types, to make the table with if it is not there."""
    reading: Reading | None = None
    """How a file is laid out."""


async def _batches(config: UpsertRows, run: StepContext) -> AsyncGenerator[list[Json], None]:
    from headrace.features.files.formats.reading import read_rows

    if type(config.rows) is list:
        for start in range(0, len(config.rows), _BATCH):
            yield config.rows[start : start + _BATCH]
            await run.rest(0)
        return
    async with source_of(run, config.rows) as source, source.open() as file:
        async for batch in read_rows(file, source.name, config.reading or Reading()):
            yield batch
            await run.rest(0)


@step(
    group="Fact Bases",
    icon="table-2",
    output=Loaded,
    example={
        "fact_base": "shop",
        "table": "orders",
        "key": ["id"],
        "rows": [{"id": 1, "total": 20}],
    },
    check=check_database,
    writes=True,
    timeout_ms=60_000,
    detail={"sql": ("input.rows", "output.rejected", "output.notes")},
)
async def upsert_rows(config: UpsertRows, run: StepContext) -> Loaded | Result:
    """Add rows to a table, or change those with the same key. Bad rows are set aside."""
    from headrace.features.fact_bases.catalogue import create_table
    from headrace.features.fact_bases.inference import Inference
    from headrace.features.fact_bases.loading import load
    from headrace.features.fact_bases.sessions import LONGEST_SECONDS
    from headrace.features.fact_bases.upsert import Upsert
    from headrace.tenants import quotas

    run.unsent = True
    if config.fact_base:
        quotas.check_storage(run.scope)
    async with transaction(run, config, "writer", LONGEST_SECONDS) as connection:
        if config.create:
            await create_table(connection, config.table, config.create, config.key)
        upsert = Upsert(connection, config.table, config.key, config.extra_columns == "ignore")
        await upsert.begin()
        inference = Inference(config.decimal, config.dates)
        written = await load(upsert, lambda: _batches(config, run), inference)
    if written["notes"] or (written["rejected"] and not written["written"]):
        return Result(written, changes=Changes(mark="warning"))
    return written
