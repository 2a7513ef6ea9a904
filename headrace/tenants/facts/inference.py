"""Column types for a file's rows. A column is text unless every cell surely means another type."""

import re
from collections.abc import Callable
from datetime import datetime

from headrace.base.data import Json
from headrace.tenants.facts.shapes import ColumnType
from headrace.tenants.facts.values import as_text

_DAY = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_MOMENT = _DAY + r"[T ][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]{1,6})?)?"
_MAYBE_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}").fullmatch


def _on_the_calendar(pattern: str) -> Callable[[str], object]:
    fits = re.compile(pattern).fullmatch

    def test(text: str) -> object:
        try:
            return fits(text) and datetime.fromisoformat(text)
        except ValueError:
            return False

    return test


_TESTS: dict[ColumnType, Callable[[str], object]] = {
    "bigint": re.compile("0|-?[1-9][0-9]{0,17}").fullmatch,
    "numeric": re.compile(r"(?!-0\Z)-?(0|[1-9][0-9]{0,999})(\.[0-9]{1,999})?").fullmatch,
    "boolean": re.compile("true|false|True|False|TRUE|FALSE").fullmatch,
    "date": _on_the_calendar(_DAY),
    "timestamp": _on_the_calendar(_MOMENT),
    "timestamptz": _on_the_calendar(_MOMENT + "(Z|[-+](0[0-9]|1[0-4]):[0-9]{2})"),
}


class Inference:
    def __init__(self) -> None:
        self._possible: dict[str, list[ColumnType] | None] = {}
        """None until a cell that is not empty has been seen."""
        self._doubted: set[str] = set()
        """Columns with a cell like 1.250, which in much of the world is 1250."""
        self._decimal: set[str] = set()

    def see(self, rows: list[dict[str, Json]]) -> None:
        for name in {name: None for shape in dict.fromkeys(map(tuple, rows)) for name in shape}:
            if (possible := self._possible.setdefault(name, None)) == []:
                continue
            cells = [cell for row in rows if (cell := row.get(name)) is not None and cell != ""]
            if not cells:
                continue
            if all(type(cell) in (dict, list) for cell in cells):
                self._possible[name] = ["jsonb"] if possible in (None, ["jsonb"]) else []
                continue
            texts = {as_text(cell) or "" for cell in cells}
            fitting = [kind for kind in possible or _TESTS if kind in _TESTS]
            self._possible[name] = left = [k for k in fitting if all(map(_TESTS[k], texts))]
            if left == ["numeric"] and name not in self._decimal:
                for cell in (cell for cell in cells if "." in str(cell)):
                    doubted = type(cell) is str and _MAYBE_THOUSANDS(cell)
                    (self._doubted if doubted else self._decimal).add(name)

    def types(self) -> dict[str, ColumnType]:
        unclear = self._doubted - self._decimal
        return {
            name: possible[0] if possible and name not in unclear else "text"
            for name, possible in self._possible.items()
        }
