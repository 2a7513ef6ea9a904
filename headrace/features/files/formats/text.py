"""A file's bytes as text."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from headrace.base import data
from headrace.engine.declarations.file_formats import BadFile


@contextmanager
def text_of(file: IO[bytes], encoding: str | None) -> Iterator[IO[str]]:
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


class Lines:
    """Refuses a row that would not fit in a step's output, before it is all in memory."""

    def __init__(self, text: IO[str]) -> None:
        self._text = text
        self.held = 0
        """The length read since the reader last set this to 0."""

    def __iter__(self) -> Iterator[str]:
        while line := self._text.readline(data.MAX_BYTES + 1):
            self.held += len(line)
            if self.held > data.MAX_BYTES:
                data.check_size(self.held, "A row")
            yield line
