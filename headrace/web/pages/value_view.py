"""Lays a JSON value out as a tree, a table or text. Each shows a part, and links to more."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeAlias
from urllib.parse import urlencode

from markupsafe import Markup, escape

from headrace.base import data
from headrace.base.data import Json
from headrace.features.monitoring.trail import LargeRef
from headrace.web.html.filters import counted, exact_json

Keys: TypeAlias = tuple[str | int, ...]

MEMBERS = 50
_COLUMNS = 20
_SHORT_TEXT, _LONG_TEXT = 300, 100_000
_UNFOLDED = 12
"""A longer list or object starts folded."""
_NAME = re.compile(r"[^\W\d]\w*(-[^\W\d]\w*)*")
_INVISIBLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\ufeff]")
_KINDS = {
    str: "text",
    dict: "object",
    list: "list",
    LargeRef: "large",
    bool: "word",
    type(None): "word",
}


def visible(text: str) -> Markup:
    """Escaped, with the characters that a browser would drop or hide written out."""
    written = r'<span class="unseen">\u{:04x}</span>'
    return Markup(_INVISIBLE.sub(lambda found: written.format(ord(found[0])), str(escape(text))))


@dataclass(frozen=True, slots=True)
class Part:
    """A value of a run, or a part of one."""

    value: Json
    base: str
    """The address that serves the run's values."""
    source: str
    reference: str = ""
    """How an expression names it, if one can."""
    path: Keys = ()

    def url(self, view: str, start: int = 0) -> str:
        query = {"source": self.source, "path": exact_json(self.path), "reference": self.reference}
        return f"{self.base}?{urlencode(query | {'view': view, 'start': start})}"

    def at(self, key: str | int) -> "Part":
        dotted = isinstance(key, str) and _NAME.fullmatch(key)
        step = f".{key}" if dotted else f"[{exact_json(key)}]"
        reference = self.reference and self.reference + step
        return replace(self, value=self.value[key], reference=reference, path=(*self.path, key))

    @property
    def kind(self) -> str:
        return _KINDS.get(type(self.value), "number")

    @property
    def size(self) -> int:
        """How many members it has."""
        return len(self.value) if type(self.value) in (dict, list) else 0

    def members(self, start: int = 0) -> Iterator["Part"]:
        keys = self.value if type(self.value) is dict else range(self.size)
        return map(self.at, islice(keys, start, start + MEMBERS))

    def unfolds(self, depth: int, siblings: int) -> bool:
        return (
            depth < 2
            and self.path[-1] != "headers"
            and self.size <= _UNFOLDED
            and (siblings <= _UNFOLDED and (not depth or self.size * siblings <= MEMBERS))
        )

    @property
    def summary(self) -> str:
        if self.kind == "large":
            return "large value"
        return counted(self.size, "item" if self.kind == "list" else "field")

    def text(self, whole: bool = False) -> tuple[Markup, int]:
        """A value with no members as text, and how many characters are left out."""
        text = self.value if type(self.value) is str else exact_json(self.value)
        limit = _LONG_TEXT if whole else _SHORT_TEXT
        return visible(text[:limit]), max(0, len(text) - limit)

    def as_json(self) -> "Part":
        return replace(self, value=exact_json(self.value, 2))

    def rows(self, depth: int = 0) -> "Part | None":
        """The list of objects that a table would show: this, or the longest in it."""
        if self.kind == "list":
            return self if self.size and type(self.value[0]) is dict else None
        inner = (m.rows(depth + 1) for m in self.members() if m.size) if depth < 2 else ()
        return max(filter(None, inner), key=lambda part: part.size, default=None)

    def columns(self) -> list[str]:
        """The first keys of the first rows."""
        rows = (row for row in self.value[:MEMBERS] if type(row) is dict)
        return list(dict.fromkeys(key for row in rows for key in islice(row, _COLUMNS)))[:_COLUMNS]


def read_path(text: str) -> list[Json]:
    path = data.parse(text, "The path")
    return path if type(path) is list else [path]
