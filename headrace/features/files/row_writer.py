"""Rows that come page by page, on their way into a table file."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import IO

from headrace.base import data
from headrace.base.data import Json
from headrace.engine.declarations.files import FileReference, ToTable
from headrace.engine.runs.context import StepContext
from headrace.features.files.backend import check_file_size
from headrace.features.files.disk import drafting
from headrace.features.files.formats.writing import table_format, write_rows
from headrace.features.files.step_access import NewFile, new_file


@dataclass(slots=True)
class Rows:
    """They wait as JSON Lines, since the last row may bring a new column."""

    new: NewFile
    to: ToTable
    waiting: IO[bytes]

    async def add(self, rows: list[Json]) -> None:
        await asyncio.to_thread(self.waiting.writelines, (data.encode(r) + b"\n" for r in rows))
        check_file_size(self.waiting.tell())

    async def keep(self) -> FileReference:
        def rows() -> Json:
            self.waiting.seek(0)
            return map(data.decode, self.waiting)

        await asyncio.to_thread(write_rows, self.new.draft, self.to.path, rows, self.to)
        return await self.new.keep()


@asynccontextmanager
async def collecting(run: StepContext, to: ToTable) -> AsyncIterator[Rows]:
    table_format(to.path, to)
    async with new_file(run, to) as new, drafting(run.platform) as waiting:
        yield Rows(new, to, waiting)
