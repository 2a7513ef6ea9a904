"""A flow document as text. YAML (1.2) and JSON mean the same."""

import json
import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import asdict
from decimal import Decimal
from itertools import takewhile
from typing import Annotated, Any, NoReturn

import yaml
from pydantic import AfterValidator
from yaml.reader import ReaderError

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Invalid, Refusal, TooLarge
from headrace.engine.flows.problems import error

MAX_DOCUMENT = 1024 * 1024
_MAX_NODES = 200_000
_MAX_DIRECTIVES = 500
_TOO_DEEP = f"The document is nested deeper than the limit of {data.MAX_DEPTH} levels."
_CONSTANTS = {"": None, "~": None} | {
    spelling: value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spelling in (word, word.title(), word.upper())
}
# A leading zero keeps a number text: 007 and 01234 are codes.
_WHOLE = re.compile(r"[-+]?(0|[1-9][0-9]{0,4000}|0x[0-9a-fA-F]{1,99}|0o[0-7]{1,99})")
_DECIMAL = re.compile(r"[-+]?(\.[0-9]+|(0|[1-9][0-9]*)(\.[0-9]*)?)([eE][-+]?[0-9]{1,4})?")


class Unreadable(Invalid):
    def __init__(self, code: str, cause: str, line: int | None = None, column: int = 0) -> None:
        message = f"Line {line}, column {column}: {cause}" if line else cause
        self.problem, self.line = error(code, None, None, message), line or 1
        super().__init__(message, code, problems=[asdict(self.problem)])


def _check_size(raw: bytes) -> None:
    if len(raw) > MAX_DOCUMENT:
        raise TooLarge("The flow document is larger than the limit of 1 MB.")


def _within_limit(document: dict[str, Json]) -> dict[str, Json]:
    _check_size(data.encode(document))
    return document


Draft = Annotated[dict[str, Json], AfterValidator(_within_limit)]
"""A flow document as a field of a request."""


def read_document(raw: bytes) -> dict[str, Json]:
    _check_size(raw)
    try:
        text = raw.decode("utf-8-sig")
        if not text.strip():
            raise Unreadable("invalid_document", "The document is empty.")
        document = _read_json(text) if _JSON_START.match(text) else read_yaml(text)
        data.weigh(document, "The flow document")
        data.check_size(len(data.encode(document)), "The flow document")
    except UnicodeError as fault:
        raise Unreadable("invalid_text", f"The document is not UTF-8 text: {fault}.") from None
    except RecursionError:
        raise Unreadable("too_deep", _TOO_DEEP) from None
    except Refusal as refusal:
        if refusal.code != "too_deep" or isinstance(refusal, Unreadable):
            raise
        raise Unreadable("too_deep", _TOO_DEEP) from None
    if type(document) is not dict:
        cause = f"A flow is an object with name, trigger and steps, not {data.describe(document)}."
        raise Unreadable("invalid_document", cause)
    return document


_JSON_START = re.compile(r'\s*\{\s*("|//|/\*)')
_BRACES = 'A value that starts with {{ needs quotes, as in "{{ $.trigger.id }}".'
_SLIPS = {
    r"^\s*```": "Remove the ``` lines around the document.",
    r"^ *\t": "Indent with spaces, not tabs.",
    "[:-]\xa0|^ *\xa0": "The line has a no-break space: type an ordinary one.",
    r"[:-] +\{\{": _BRACES,
    r"^\s*(//|/\*)|, *(//|/\*)": "JSON has no comments; in YAML they start with #.",
    r': +"[^"]*\\[^"\\ntu]': "Put text with a backslash in single quotes.",
    r"""^[^:{]*: +([^'"{[\s].*: |[@`%*])""": "Put this value in quotes.",
    r"\S:[,}\]]": "Put a value that ends with a colon in quotes.",
}
"""Common slips, by how the line that a reader stops at looks."""


def _slip_in(text: str, line: int) -> str:
    """A reader often notices a slip only on the line after it."""
    for written in reversed(text.split("\n")[max(line - 2, 0) : line]):
        for slip, hint in _SLIPS.items():
            if re.search(slip, written[:500]):
                return f" {hint}"
    return ""


def _read_json(text: str) -> Json:
    def members(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
        found: dict[str, Json] = {}
        for key, value in pairs:
            if key in found:
                _refuse_repeat(text, key)
            found[key] = value
        return found

    def not_a_number(word: str) -> NoReturn:
        raise ValueError(f"{word} is not a number")

    try:
        return json.loads(
            text, object_pairs_hook=members, parse_float=Decimal, parse_constant=not_a_number
        )
    except json.JSONDecodeError as fault:
        hint = _slip_in(text, fault.lineno)
        if text[: fault.pos].rstrip().endswith(",") and text[fault.pos :][:1] in ("}", "]"):
            hint = " Remove the comma before this bracket."
        cause = f"The JSON is not valid: {fault.msg}.{hint}"
        raise Unreadable("invalid_json", cause, fault.lineno, fault.colno) from None
    except (ValueError, ArithmeticError) as fault:
        raise Unreadable("invalid_json", f"The JSON is not valid: {fault}.") from None


def _refuse_repeat(text: str, key: str) -> NoReturn:
    """The JSON reader tells no place, but the YAML reader, which also reads JSON, does."""
    try:
        read_yaml(text.replace("\t", " "))
    except Unreadable as unreadable:
        if unreadable.code == "repeated_key":
            raise
    raise Unreadable("repeated_key", f"The key '{key}' is given twice.")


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
        return self.anchors[alias.anchor] or _refuse("too_deep", _TOO_DEEP, alias.start_mark)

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
            _refuse("too_deep", _TOO_DEEP, event.start_mark)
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
                _refuse("invalid_yaml", _BRACES, start.start_mark)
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
        raise Unreadable("too_deep", _TOO_DEEP) from None
    except yaml.MarkedYAMLError as fault:
        cause = " ".join(filter(None, [fault.context, fault.problem]))
        mark: Any = fault.problem_mark or fault.context_mark
        if "nesting depth" in cause:
            _refuse("too_deep", _TOO_DEEP, mark)
        hint = _slip_in(text, mark.line + 1)
        cause, lines = f"The YAML is not valid: {cause}.{hint}", text.rstrip().split("\n")
        if mark.line >= len(lines):
            raise Unreadable("invalid_yaml", cause, len(lines), len(lines[-1]) + 1) from None
        _refuse("invalid_yaml", cause, mark)
    except ReaderError as fault:
        before = text.encode()[: fault.position].decode(errors="ignore").split("\n")
        cause = f"The control character U+{fault.character:04X} cannot stand in YAML."
        raise Unreadable("invalid_yaml", cause, len(before), len(before[-1]) + 1) from None


class Lines:
    """Finds the line of a place in the text of a document that `read_document` took."""

    def __init__(self, raw: bytes) -> None:
        try:
            self._root = yaml.compose(raw.decode("utf-8-sig").replace("\t", " "), yaml.CBaseLoader)
        except yaml.YAMLError:
            self._root = None

    def of(self, place: Sequence[str]) -> int:
        """The line of the place, or of the nearest thing above it that is written."""
        node, line, key = self._root, 0, ""
        for part in place:
            key += part
            if isinstance(node, yaml.MappingNode):
                found = next((pair for pair in node.value if pair[0].value == key), None)
            elif isinstance(node, yaml.SequenceNode) and key.isdecimal() and len(key) < 9:
                found = next(((item, item) for item in node.value[int(key) :]), None)
            else:
                found = None
            if found is None:
                key += "."  # A key may hold dots itself.
            else:
                line, node, key = found[0].start_mark.line, found[1], ""
        return line + 1
