"""Between rows of cells and a list of objects: what CSV and xlsx have in common."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TypeAlias

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Invalid, TooLarge
from headrace.engine.declarations.file_formats import BadFile, Reading

Row: TypeAlias = dict[str, Json]
Cells: TypeAlias = Iterator[tuple[int, list[Json]]]
"""The rows that are not blank, each with its number in the file."""

MAX_COLUMNS = 16_384
TITLE = "If a title stands above the header, set 'skip_rows'"
_TOTAL = re.compile(r"\s*((grand )?totals?|sum|summe|gesamt|totale|totaal|合計)\s*:?\s*", re.I)


@dataclass(slots=True)
class Table:
    columns: list[str]
    """Empty for JSON Lines, whose rows each have their own."""
    rows: Iterator[Row]


def table_of(cells: Cells, how: Reading, empty: Json, pad: bool) -> Table:
    """`empty` is the value of an empty cell; `pad` lets a row end early."""
    names = how.columns or [data.to_text(cell or "").strip() for cell in _header(cells)]
    if len(names) > MAX_COLUMNS:
        raise TooLarge(f"It has more columns than the limit of {MAX_COLUMNS:,}.")
    columns = [name for name in names if name]
    if repeated := [name for name, count in Counter(columns).items() if count > 1]:
        raise BadFile(f"The header names the column {repeated[0][:80]!r} twice. {TITLE}.")
    places = [place for place, name in enumerate(names) if name]
    unbroken = columns == names

    def rows() -> Iterator[Row]:
        count, row = 0, list[Json]()
        for number, row in _but_last(cells, how.skip_last) if how.skip_last else cells:
            if not unbroken or len(row) != len(names):
                row = _fitted(number, row, places, empty, pad)
            count += 1
            yield dict(zip(columns, row, strict=True))
        if how.skip_last is None and count > 1 and (word := _total_in(row)):
            raise BadFile(
                f"Its last row, {number}, starts with {word!r}, as a row of totals does. "
                "Set 'skip_last' to 1 to leave it out, or to 0 to keep it."
            )

    return Table(columns, rows())


def _total_in(row: list[Json]) -> str | None:
    first = next((cell for cell in row if cell not in (None, "")), None)
    return first.strip() if type(first) is str and _TOTAL.fullmatch(first) else None


def _but_last(cells: Cells, count: int) -> Cells:
    held = deque(islice(cells, count))
    for each in cells:
        held.append(each)
        yield held.popleft()


def _header(cells: Cells) -> list[Json]:
    return [cell if cell is None else data.to_text(cell) for cell in next(cells, (0, []))[1]]


def _fitted(number: int, row: list[Json], places: list[int], empty: Json, pad: bool) -> list[Json]:
    if places and len(row) <= places[-1] and not pad:
        raise BadFile(
            f"Row {number} has {len(row)} of the header's {places[-1] + 1} cells. The file may be "
            "cut off, or end in a note ('skip_last'). "
            "If empty cells are left out, set 'short_rows'."
        )
    fitted = [row[place] if place < len(row) else empty for place in places]
    if len(fitted) - fitted.count(empty) < len(row) - row.count(empty):
        named = set(places)
        for place, cell in enumerate(row):
            if place not in named and cell is not None and str(cell).strip():
                raise BadFile(
                    f"Row {number} has {str(cell)[:40]!r} in column {place + 1}, which has no "
                    f"name in the header. {TITLE}; a CSV cell with the delimiter needs quotes."
                )
    return fitted


def checked_rows(rows: Iterable[Json]) -> Iterator[Row]:
    for number, row in enumerate(rows, 1):
        if type(row) is not dict:
            message = f"A table is a list of objects, but row {number} is {data.describe(row)}."
            raise Invalid(message, "invalid_input")
        yield row


def columns_of(rows: Iterable[Json]) -> list[str]:
    """Every key, in the order met."""
    return list({key: None for row in checked_rows(rows) for key in row})
