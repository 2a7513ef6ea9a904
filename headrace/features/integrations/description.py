"""Parses an OpenAPI description, and resolves its references."""

from typing import Any
from urllib.parse import unquote

import yaml

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Invalid
from headrace.base.yaml.reader import plain_scalar, yaml_events
from headrace.engine.flows.catalogue import object_or_empty

MAX_DESCRIPTION = 32 * 1024 * 1024
_MAX_VALUES = 2_000_000
_MAX_REF_DEPTH = 20


def invalid(cause: str) -> Invalid:
    return Invalid(cause, "invalid_description")


def _read_yaml(raw: bytes) -> Json:
    """More lenient than the reader of flows, as others wrote the description. An alias is
    shared and not copied, and can lead only to what is complete, so there are no cycles."""
    anchors: dict[str, Json] = {}
    stack: list[tuple[Any, list[Json]]] = [(None, [])]
    for count, event in enumerate(yaml_events(raw.decode())):
        if count > _MAX_VALUES or len(stack) > data.MAX_DEPTH:
            limits = f"{_MAX_VALUES:,} values or {data.MAX_DEPTH} levels"
            raise invalid(f"The description has more than {limits}.")
        start: Any = event
        if isinstance(event, yaml.ScalarEvent):
            is_key = type(stack[-1][0]) is yaml.MappingStartEvent and not len(stack[-1][1]) % 2
            value = event.value if event.style or is_key else plain_scalar(event.value)
        elif isinstance(event, yaml.CollectionStartEvent):
            stack.append((event, []))
            continue
        elif isinstance(event, yaml.CollectionEndEvent):
            start, items = stack.pop()
            value = _mapping(items) if type(start) is yaml.MappingStartEvent else items
        elif isinstance(event, yaml.AliasEvent):
            value = anchors.get(str(event.anchor))
        else:
            continue
        if start.anchor:
            anchors[start.anchor] = value
        stack[-1][1].append(value)
    return next(iter(stack[0][1]), None)


def _mapping(items: list[Json]) -> dict[str, Json]:
    own = {key: item for key, item in zip(items[::2], items[1::2], strict=True) if type(key) is str}
    shared = own.pop("<<", [])
    for each in (shared if type(shared) is list else [shared])[:_MAX_REF_DEPTH]:
        if len(own := object_or_empty(each) | own) > 1000:
            raise invalid("A YAML merge key gives more than 1,000 members.")
    return own


def read_description(raw: bytes) -> dict[str, Json]:
    raw = raw.removeprefix(b"\xef\xbb\xbf")
    try:
        root = data.decode(raw) if raw[:1000].lstrip().startswith(b"{") else _read_yaml(raw)
    except (ValueError, ArithmeticError, RecursionError, yaml.YAMLError) as error:
        cause = " ".join(str(error).replace('in "<unicode string>", ', "at ").split())[:300]
        raise invalid(f"The description is not valid JSON or YAML: {cause}.") from None
    root = object_or_empty(root)
    if not one_line(root.get("openapi") or root.get("swagger")).startswith(("2", "3")):
        raise invalid("This is not OpenAPI 2 or 3: it has no 'openapi' or 'swagger' version.")
    return root


def one_line(value: Json, limit: int = 200) -> str:
    """One printable line, or nothing if the value is neither text nor a number."""
    text = data.to_text(value) if type(value) is str or data.is_number(value) else ""
    line = " ".join(text[: limit * 2].split())
    line = line if line.isprintable() else "".join(filter(str.isprintable, line))
    return line if len(line) <= limit else line[: limit - 1] + "…"


def list_or_empty(value: Json) -> list[Json]:
    return value if type(value) is list else []


def resolve_ref(root: dict[str, Json], part: Json) -> dict[str, Json] | None:
    """Follow any `$ref`. None if it leads outside the description, nowhere, or in a circle."""
    for _ in range(_MAX_REF_DEPTH):
        if type(pointer := object_or_empty(part).get("$ref")) is not str:
            return None if part is None else object_or_empty(part)
        if not pointer.startswith("#/") or len(pointer) > 1000:
            return None
        part = root
        for written in unquote(pointer[2:]).split("/"):
            key = written.replace("~1", "/").replace("~0", "~")
            if type(part) is list and key.isdecimal():
                part = part[int(key)] if int(key) < len(part) else None
            else:
                part = object_or_empty(part).get(key)
    return None
