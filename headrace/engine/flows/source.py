"""A flow document as text. YAML (1.2) and JSON mean the same."""

import io
import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from decimal import Decimal
from typing import Any, NoReturn

from ruamel.yaml import YAML
from ruamel.yaml import nodes as yaml_nodes
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.representer import RoundTripRepresenter

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Invalid, Refusal, TooLarge
from headrace.engine.flows.problems import error

MAX_DOCUMENT = 1024 * 1024
_MAX_NODES = 200_000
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


def read_document(raw: bytes) -> dict[str, Json]:
    if len(raw) > MAX_DOCUMENT:
        raise TooLarge("The flow document is larger than the limit of 1 MB.")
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


def _compose(text: str) -> Any:
    yaml = YAML(typ="base", pure=True)
    yaml.max_depth = data.MAX_DEPTH + 1
    yaml.composer.warn_double_anchors = False
    try:
        return yaml.compose(text)
    except (AssertionError, ValueError, OverflowError) as fault:
        # How the library meets an unknown %YAML version, or an escape beyond Unicode.
        raise YAMLError(str(fault)) from None


def _refuse(code: str, cause: str, mark: Any) -> NoReturn:
    raise Unreadable(code, cause, mark.line + 1, mark.column + 1) from None


def plain_scalar(text: str) -> Json:
    if _WHOLE.fullmatch(text):
        return int(text, 0)
    return Decimal(text) if _DECIMAL.fullmatch(text) else _CONSTANTS.get(text, text)


class _Reader:
    """Builds values from YAML's nodes, so that only JSON's types arise and aliases are bounded."""

    def __init__(self) -> None:
        self.budget = _MAX_NODES

    def read(self, text: str) -> Json:
        try:
            root = _compose(text)
        except MaxDepthExceededError as fault:
            _refuse("too_deep", _TOO_DEEP, fault.problem_mark)
        except MarkedYAMLError as fault:
            cause = " ".join(filter(None, [fault.context, fault.problem]))
            mark = fault.problem_mark or fault.context_mark
            hint = _slip_in(text, mark.line + 1)
            _refuse("invalid_yaml", f"The YAML is not valid: {cause}.{hint}", mark)
        except ReaderError as fault:
            before = text[: fault.position].split("\n")
            cause = f"The control character U+{fault.character:04X} cannot stand in YAML."
            raise Unreadable("invalid_yaml", cause, len(before), len(before[-1]) + 1) from None
        except YAMLError as fault:
            raise Unreadable("invalid_yaml", f"The YAML is not valid: {fault}") from None
        return None if root is None else self.value(root)

    def value(self, node: Any) -> Json:
        self.budget -= 1
        if self.budget < 0:
            cause = f"With its aliases the document has more than {_MAX_NODES:,} values."
            _refuse("too_large", cause, node.start_mark)
        if node.ctag.handle or str(node.tag).startswith("!"):
            tag = f"{node.ctag.handle or ''}{node.ctag.suffix}"
            cause = f"YAML tags such as {tag} are not supported."
            _refuse("invalid_yaml", f"{cause} Put text in quotes.", node.start_mark)
        if isinstance(node, yaml_nodes.ScalarNode):
            return node.value if node.style else plain_scalar(node.value)
        if isinstance(node, yaml_nodes.SequenceNode):
            return [self.value(item) for item in node.value]
        merged: dict[str, Json] = {}
        own: dict[str, Json] = {}
        for key, item in node.value:
            if not isinstance(key, yaml_nodes.ScalarNode):
                _refuse("invalid_yaml", _BRACES, node.start_mark)
            if key.value in own:
                _refuse("repeated_key", f"The key '{key.value}' is given twice.", key.start_mark)
            value = self.value(item)
            shared = value if type(value) is list else [value]
            if key.value == "<<" and not key.style and all(type(each) is dict for each in shared):
                for each in shared:
                    merged = each | merged
            else:
                own[key.value] = value
        return merged | own


def read_yaml(text: str) -> Json:
    return _Reader().read(text)


class Lines:
    """Finds the line of a place in a document's text."""

    def __init__(self, raw: bytes) -> None:
        try:
            self._root = _compose(raw.decode("utf-8-sig").replace("\t", " "))
        except YAMLError:
            self._root = None

    def of(self, place: Sequence[str]) -> int:
        """The line of the place, or of the nearest thing above it that is written."""
        node, line, key = self._root, 0, ""
        for part in place:
            key += part
            if isinstance(node, yaml_nodes.MappingNode):
                found = next((pair for pair in node.value if pair[0].value == key), None)
            elif isinstance(node, yaml_nodes.SequenceNode) and key.isdecimal() and len(key) < 9:
                found = next(((item, item) for item in node.value[int(key) :]), None)
            else:
                found = None
            if found is None:
                key += "."  # A key may hold dots itself.
            else:
                line, node, key = found[0].start_mark.line, found[1], ""
        return line + 1


class _Writer(RoundTripRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def text(self, value: str) -> Any:
        style = "|" if "\n" in value and value.replace("\n", "").isprintable() else None
        if (
            plain_scalar(value) is not value
            or value == "<<"
            or (not style and not value.isprintable())
        ):
            style = '"'
        return self.represent_scalar("tag:yaml.org,2002:str", value, style)

    def decimal(self, value: Decimal) -> Any:
        kind = "int" if _WHOLE.fullmatch(str(value)) else "float"
        return self.represent_scalar(f"tag:yaml.org,2002:{kind}", str(value))

    def items(self, value: list[Json]) -> Any:
        short = all(data.is_number(item) or str(item).isidentifier() for item in value)
        return self.represent_sequence("tag:yaml.org,2002:seq", value, flow_style=short)


_Writer.add_representer(str, _Writer.text)
_Writer.add_representer(Decimal, _Writer.decimal)
_Writer.add_representer(list, _Writer.items)


def write_yaml(document: Json) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.Representer = _Writer
    yaml.width = 1 << 20
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(document, text)
    return text.getvalue()
