"""Reads a flow document from YAML 1.2 or JSON, and finds the line of a problem in it."""

import json
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated, NoReturn

import yaml
from pydantic import AfterValidator

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Refusal, TooLarge
from headrace.base.yaml.reader import TOO_DEEP, Unreadable, hint_for, read_yaml

MAX_DOCUMENT = 1024 * 1024
_JSON_START = re.compile(r'\s*\{\s*("|//|/\*)')


def _check_size(raw: bytes) -> None:
    if len(raw) > MAX_DOCUMENT:
        raise TooLarge("The flow document is larger than the limit of 1 MB.")


def _within_limit(document: dict[str, Json]) -> dict[str, Json]:
    _check_size(data.encode(document))
    return document


Draft = Annotated[dict[str, Json], AfterValidator(_within_limit)]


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
        raise Unreadable("too_deep", TOO_DEEP) from None
    except Refusal as refusal:
        if refusal.code != "too_deep" or isinstance(refusal, Unreadable):
            raise
        raise Unreadable("too_deep", TOO_DEEP) from None
    if type(document) is not dict:
        cause = f"A flow is an object with name, trigger and steps, not {data.describe(document)}."
        raise Unreadable("invalid_document", cause)
    return document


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
        hint = hint_for(text, fault.lineno)
        if text[: fault.pos].rstrip().endswith(",") and text[fault.pos :][:1] in ("}", "]"):
            hint = " Remove the comma before this bracket."
        cause = f"The JSON is not valid: {fault.msg}.{hint}"
        raise Unreadable("invalid_json", cause, fault.lineno, fault.colno) from None
    except (ValueError, ArithmeticError) as fault:
        raise Unreadable("invalid_json", f"The JSON is not valid: {fault}.") from None


def _refuse_repeat(text: str, key: str) -> NoReturn:
    """The JSON parser reports no position, so the YAML parser is asked for it."""
    try:
        read_yaml(text.replace("\t", " "))
    except Unreadable as unreadable:
        if unreadable.code == "repeated_key":
            raise
    raise Unreadable("repeated_key", f"The key '{key}' is given twice.")


class LineFinder:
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
