"""Freezes the rows of a table file for a Loop."""

from itertools import islice
from typing import IO

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import TooLarge
from headrace.engine.declarations.file_formats import Reading
from headrace.engine.runs.context import StepContext
from headrace.features.files.formats.reading import open_table
from headrace.features.files.step_access import source_of

_PIECE = 1024 * 1024
_MAX_FROZEN = 100 * 1024 * 1024


async def freeze(
    run: StepContext, file: Json, how: Reading, most: int, batch_size: int | None
) -> tuple[int, int, list[str]]:
    """The number of rows, up to one more than `most`; the number of items; and the items as
    pieces of JSON Lines."""
    async with source_of(run, file) as source, source.open() as opened:
        return await run.aside("files", _freeze, opened, source.name, how, most, batch_size)


def _freeze(
    file: IO[bytes], name: str, how: Reading, most: int, batch_size: int | None
) -> tuple[int, int, list[str]]:
    count = items = size = 0
    pieces, piece = list[str](), bytearray()
    with open_table(file, name, how) as table:
        rows = map(data.encode, islice(table.rows, most + 1))
        for first in rows:
            line, count, items = bytearray(first), count + 1, items + 1
            if batch_size:
                for row in islice(rows, min(batch_size - 1, most)):
                    line += b"," + row
                    count += 1
                    data.check_size(len(line), "A batch")
                line = bytearray(b"[") + line + b"]"
            if (size := size + len(line)) > _MAX_FROZEN:
                raise TooLarge("Its rows are larger than a Loop's limit of 100 MB.")
            if piece and len(piece) + len(line) > _PIECE:
                pieces.append(piece[:-1].decode())
                piece.clear()
            piece += line + b"\n"
    return count, items, [*pieces, piece[:-1].decode()]
