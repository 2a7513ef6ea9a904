"""An OpenAPI description as values, and the parts that its references lead to."""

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
_MAX_HOPS = 20


def unusable(cause: str) -> Invalid:
    return Invalid(cause, "invalid_description")


def _read_yaml(raw: bytes) -> Json:
    """More lenient than the reader of flows, as others wrote the description. An alias is
    shared and not copied, and can lead only to what is complete, so there are no cycles."""
    anchors: dict[str, Json] = {}
    opened: list[tuple[Any, list[Json]]] = [(None, [])]
    for count, event in enumerate(yaml_events(raw.decode())):
        if count > _MAX_VALUES or len(opened) > data.MAX_DEPTH:
            limits = f"{_MAX_VALUES:,} values or {data.MAX_DEPTH} levels"
            raise unusable(f"The description has more than {limits}.")
        start: Any = event
        if isinstance(event, yaml.ScalarEvent):
            is_key = type(opened[-1][0]) is yaml.MappingStartEvent and not len(opened[-1][1]) % 2
            value = event.value if event.style or is_key else plain_scalar(event.value)
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event, []))
            continue
        elif isinstance(event, yaml.CollectionEndEvent):
            start, items = opened.pop()
            value = _mapping(items) if type(start) is yaml.MappingStartEvent else items
        elif isinstance(event, yaml.AliasEvent):
            value = anchors.get(str(event.anchor))
        else:
            continue
        if start.anchor:
            anchors[start.anchor] = value
        opened[-1][1].append(value)
    return next(iter(opened[0][1]), None)


def _mapping(items: list[Json]) -> dict[str, Json]:
    own = {key: item for key, item in zip(items[::2], items[1::2], strict=True) if type(key) is str}
    shared = own.pop("<<", [])
    for each in (shared if type(shared) is list else [shared])[:_MAX_HOPS]:
        if len(own := object_or_empty(each) | own) > 1000:
            raise unusable("A YAML merge key gives more than 1,000 members.")
    return own


def read_description(raw: bytes) -> dict[str, Json]:
    raw = raw.removeprefix(b"\xef\xbb\xbf")
    try:
        whole = data.decode(raw) if raw[:1000].lstrip().startswith(b"{") else _read_yaml(raw)
    except (ValueError, ArithmeticError, RecursionError, yaml.YAMLError) as fault:
        cause = " ".join(str(fault).replace('in "<unicode string>", ', "at ").split())[:300]
        raise unusable(f"The description is not valid JSON or YAML: {cause}.") from None
    whole = object_or_empty(whole)
    if not text_of(whole.get("openapi") or whole.get("swagger")).startswith(("2", "3")):
        raise unusable("This is not OpenAPI 2 or 3: it has no 'openapi' or 'swagger' version.")
    return whole


def text_of(value: Json, most: int = 200) -> str:
    """One printable line, or nothing if the value is neither text nor a number."""
    text = data.to_text(value) if type(value) is str or data.is_number(value) else ""
    line = " ".join(text[: most * 2].split())
    line = line if line.isprintable() else "".join(filter(str.isprintable, line))
    return line if len(line) <= most else line[: most - 1] + "…"


def list_or_empty(value: Json) -> list[Json]:
    return value if type(value) is list else []


def followed(whole: dict[str, Json], part: Json) -> dict[str, Json] | None:
    """None for a reference that leads outside the description, nowhere, or in a circle."""
    for _ in range(_MAX_HOPS):
        if type(pointer := object_or_empty(part).get("$ref")) is not str:
            return None if part is None else object_or_empty(part)
        if not pointer.startswith("#/") or len(pointer) > 1000:
            return None
        part = whole
        for written in unquote(pointer[2:]).split("/"):
            key = written.replace("~1", "/").replace("~0", "~")
            if type(part) is list and key.isdecimal():
                part = part[int(key)] if int(key) < len(part) else None
            else:
                part = object_or_empty(part).get(key)
    return None
