"""Puts rows in a table, reading their numbers and dates in the spelling that they show."""

from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing
from typing import Any, TypeAlias

from headrace.base.data import Json
from headrace.features.fact_bases.inference import Inference
from headrace.features.fact_bases.shapes import Loaded
from headrace.features.fact_bases.spellings import Reader
from headrace.features.fact_bases.upsert import Upsert

Batches: TypeAlias = Callable[[], AsyncGenerator[list[Any], None]]
"""Gives the rows from the start, each time it is called."""


def _cleaned(row: Json, readers: Mapping[str, Reader]) -> Json:
    if type(row) is not dict:
        return row
    cells = ((name, read, row.get(name)) for name, read in readers.items())
    return row | {name: read(cell) or cell for name, read, cell in cells if type(cell) is str}


async def write(upsert: Upsert, batches: Batches, readers: Mapping[str, Reader]) -> None:
    async with aclosing(batches()) as coming:
        async for batch in coming:
            await upsert.add([_cleaned(row, readers) for row in batch] if readers else batch)


async def load(upsert: Upsert, batches: Batches, inference: Inference) -> Loaded:
    """Clean rows are read once. Others are read to the end first, since the last row may be the
    one that shows 1.250 to mean 1250."""
    inference.keep_to(table := upsert.column_types())
    clean = True
    async with aclosing(batches()) as coming:
        async for batch in coming:
            inference.see([row for row in batch if type(row) is dict])
            if clean := clean and not inference.is_regional():
                await upsert.add(batch)
    if not clean:
        await upsert.start_again()
        await write(upsert, batches, inference.readers(table))
    return Loaded(**upsert.result(), notes=inference.notes())
