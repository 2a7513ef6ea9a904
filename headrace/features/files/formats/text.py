"""Decodes a file as text, and reads it by lines of bounded length."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from headrace.base import data
from headrace.engine.declarations.file_formats import BadFile


@contextmanager
def open_text(file: IO[bytes], encoding: str | None) -> Iterator[IO[str]]:
    """UTF-8, unless `encoding` or a byte-order mark says otherwise. Line ends are kept."""
    start = file.read(4)
    file.seek(0)
    if start == b"PK\x03\x04":
        raise BadFile("It is a zip or xlsx file, not text.")
    marked = json.detect_encoding(start)
    chosen = marked if marked == "utf-8-sig" else encoding or marked
    text = io.TextIOWrapper(file, chosen, newline="")
    try:
        yield text
    except UnicodeError:
        raise BadFile(
            f"It is not {chosen.removesuffix('-sig')} text. Save it as UTF-8, or set 'encoding': "
            "Excel on Windows writes windows-1252."
        ) from None
    finally:
        if not file.closed:
            text.detach()


class BoundedLines:
    """Refuses a row that would not fit in a step's output, before it is all in memory."""

    def __init__(self, text: IO[str]) -> None:
        self._text = text
        self.row_length = 0
        """The reader resets this to 0 at the end of each row."""

    def __iter__(self) -> Iterator[str]:
        while line := self._text.readline(data.MAX_BYTES + 1):
            self.row_length += len(line)
            if self.row_length > data.MAX_BYTES:
                data.check_size(self.row_length, "A row")
            yield line
