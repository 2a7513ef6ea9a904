"""YAML 1.2 as JSON values, for flow documents, test cases and users' files."""

import re
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import asdict
from decimal import Decimal
from itertools import takewhile
from typing import Any, NoReturn

import yaml
from yaml.reader import ReaderError

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Invalid
from headrace.base.problems import error

TOO_DEEP = f"The document is nested deeper than the limit of {data.MAX_DEPTH} levels."
BRACES = 'A value that starts with {{ needs quotes, as in "{{ $.trigger.id }}".'
_COMMON_MISTAKES = {
    r"^\s*```": "Remove the ``` lines around the document.",
    r"^ *\t": "Indent with spaces, not tabs.",
    "[:-]\xa0|^ *\xa0": "The line has a no-break space: type an ordinary one.",
    r"[:-] +\{\{": BRACES,
    r"^\s*(//|/\*)|, *(//|/\*)": "JSON has no comments; in YAML they start with #.",
    r': +"[^"]*\\[^"\\ntu]': "Put text with a backslash in single quotes.",
    r"""^[^:{]*: +([^'"{[\s].*: |[@`%*])""": "Put this value in quotes.",
    r"\S:[,}\]]": "Put a value that ends with a colon in quotes.",
}


class Unreadable(Invalid):
    def __init__(self, code: str, cause: str, line: int | None = None, column: int = 0) -> None:
        message = f"Line {line}, column {column}: {cause}" if line else cause
        self.problem, self.line = error(code, None, None, message), line or 1
        super().__init__(message, code, problems=[asdict(self.problem)])


def hint_for(text: str, line: int) -> str:
    """Suggest a fix. A parser often notices a mistake only on the following line."""
    for written in reversed(text.split("\n")[max(line - 2, 0) : line]):
        for pattern, hint in _COMMON_MISTAKES.items():
            if re.search(pattern, written[:500]):
                return f" {hint}"
    return ""


_MAX_NODES = 200_000
_MAX_DIRECTIVES = 500
_CONSTANTS = {"": None, "~": None} | {
    spelling: value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spelling in (word, word.title(), word.upper())
}
# A leading zero keeps a number text: 007 and 01234 are codes.
_WHOLE = re.compile(r"[-+]?(0|[1-9][0-9]{0,4000}|0x[0-9a-fA-F]{1,99}|0o[0-7]{1,99})")
_DECIMAL = re.compile(r"[-+]?(\.[0-9]+|(0|[1-9][0-9]*)(\.[0-9]*)?)([eE][-+]?[0-9]{1,4})?")


def _refuse(code: str, cause: str, mark: Any) -> NoReturn:
    raise Unreadable(code, cause, mark.line + 1, mark.column + 1) from None


def plain_scalar(text: str) -> Json:
    if _WHOLE.fullmatch(text):
        return int(text, 0)
    return Decimal(text) if _DECIMAL.fullmatch(text) else _CONSTANTS.get(text, text)


def yaml_events(text: str) -> Iterator[Any]:
    """libyaml compares each %TAG directive with all the others before it gives an event."""
    if text.count("%TAG") > _MAX_DIRECTIVES:
        raise Unreadable("too_large", f"There are more %TAGs than the limit of {_MAX_DIRECTIVES}.")
    events: Iterator[Any] = yaml.parse(text, yaml.CBaseLoader)
    return events


class _Reader:
    """Builds values from libyaml's events, so that only JSON's types arise and the reading stops
    at the first limit. An alias counts for as many values as its anchor has."""

    def __init__(self, text: str) -> None:
        self.events = yaml_events(text)
        self.count = 0
        self.anchors: dict[str, tuple[Json, int, Any] | None] = {}
        """Each one's value, count and event. None while it is being read."""

    def document(self) -> Json:
        starts = (each for each in self.events if type(each) is yaml.DocumentStartEvent)
        value = self.value(next(self.events), 0) if next(starts, None) else None
        if second := next(starts, None):
            _refuse("invalid_yaml", "A second YAML document starts here.", second.start_mark)
        return value

    def spend(self, values: int, event: Any) -> None:
        self.count += values
        if self.count > _MAX_NODES:
            cause = f"With its aliases the YAML has more than the limit of {_MAX_NODES:,} values."
            _refuse("too_large", cause, event.start_mark)

    def anchored(self, alias: Any) -> tuple[Json, int, Any]:
        if alias.anchor not in self.anchors:
            cause = f"There is no anchor &{alias.anchor} above. Put this value in quotes."
            _refuse("invalid_yaml", cause, alias.start_mark)
        return self.anchors[alias.anchor] or _refuse("too_deep", TOO_DEEP, alias.start_mark)

    def value(self, event: Any, depth: int) -> Json:
        if type(event) is yaml.AliasEvent:
            value, count, _ = self.anchored(event)
            self.spend(count, event)
            return deepcopy(value)
        if event.tag:
            tag = event.tag.replace("tag:yaml.org,2002:", "!!")
            cause = f"YAML tags such as {tag} are not supported. Put text in quotes."
            _refuse("invalid_yaml", cause, event.start_mark)
        before = self.count
        self.spend(1, event)
        if event.anchor:
            self.anchors[event.anchor] = None
        if type(event) is yaml.ScalarEvent:
            value = event.value if event.style else plain_scalar(event.value)
        elif depth == data.MAX_DEPTH:
            _refuse("too_deep", TOO_DEEP, event.start_mark)
        elif type(event) is yaml.SequenceStartEvent:
            value = [self.value(item, depth + 1) for item in self.members()]
        else:
            value = self.mapping(event, depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = value, self.count - before, event
        return value

    def members(self) -> Iterator[Any]:
        return takewhile(lambda each: not isinstance(each, yaml.CollectionEndEvent), self.events)

    def mapping(self, start: Any, depth: int) -> dict[str, Json]:
        merged: list[dict[str, Json]] = []
        own: dict[str, Json] = {}
        for written in self.members():
            key = self.anchored(written)[2] if type(written) is yaml.AliasEvent else written
            if type(key) is not yaml.ScalarEvent:
                _refuse("invalid_yaml", BRACES, start.start_mark)
            if key.anchor:
                self.anchors[key.anchor] = key.value, 1, key
            if key.value in own:
                cause = f"The key '{key.value}' is given twice."
                _refuse("repeated_key", cause, written.start_mark)
            value = self.value(next(self.events), depth)
            shared = value if type(value) is list else [value]
            if key.value == "<<" and not key.style and all(type(each) is dict for each in shared):
                merged += shared
            else:
                own[key.value] = value
        return {key: value for each in [*merged[::-1], own] for key, value in each.items()}


def read_yaml(text: str) -> Json:
    try:
        return _Reader(text).document()
    except RecursionError:
        raise Unreadable("too_deep", TOO_DEEP) from None
    except yaml.MarkedYAMLError as failure:
        cause = " ".join(filter(None, [failure.context, failure.problem]))
        mark: Any = failure.problem_mark or failure.context_mark
        if "nesting depth" in cause:
            _refuse("too_deep", TOO_DEEP, mark)
        hint = hint_for(text, mark.line + 1)
        cause, lines = f"The YAML is not valid: {cause}.{hint}", text.rstrip().split("\n")
        if mark.line >= len(lines):
            raise Unreadable("invalid_yaml", cause, len(lines), len(lines[-1]) + 1) from None
        _refuse("invalid_yaml", cause, mark)
    except ReaderError as failure:
        before = text.encode()[: failure.position].decode(errors="ignore").split("\n")
        cause = f"The control character U+{failure.character:04X} cannot stand in YAML."
        raise Unreadable("invalid_yaml", cause, len(before), len(before[-1]) + 1) from None
