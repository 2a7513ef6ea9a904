"""A schema as the rows of a reference table."""

from collections.abc import Iterator
from typing import NamedTuple

from headrace.base import data
from headrace.base.data import Json

_TYPE_NAMES = {
    "string": "text",
    "integer": "whole number",
    "number": "number",
    "boolean": "true or false",
    "array": "list",
    "object": "object",
}
_MAX_DEPTH = 3


class Row(NamedTuple):
    key: str
    takes: str
    required: bool
    default: str
    help: str


def _options(schema: Json, definitions: Json) -> list[Json]:
    """The schema's alternatives, other than null."""
    if type(schema) is not dict:
        return [{}]
    own = {key: value for key, value in schema.items() if key not in ("$ref", "anyOf", "oneOf")}
    if "$ref" in schema:
        return _options(definitions[schema["$ref"].rpartition("/")[2]] | own, definitions)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        found = (option for each in choices for option in _options(each, definitions))
        return [option | own for option in found if option.get("type") != "null"]
    return [schema]


def _describe_type(schema: Json) -> str:
    if "enum" in schema or "const" in schema:
        return ", ".join(f"`{each}`" for each in schema.get("enum") or [schema["const"]])
    if schema.get("x-widget") in ("duration", "flow"):
        return str(schema["x-widget"])
    kind = _TYPE_NAMES.get(str(schema.get("type")), "any value")
    least, most = schema.get("minimum"), schema.get("maximum")
    return kind + (f" from {least:,}" if least else "") + (f" up to {most:,}" if most else "")


def rows_of(schema: Json) -> list[Row]:
    """A row for each key, with those of nested objects as `outer.inner` and `list[].inner`."""
    definitions = schema.get("$defs", {})

    def rows(holder: Json, above: tuple[str, ...]) -> Iterator[Row]:
        for key, given in holder.get("properties", {}).items():
            options, default = _options(given, definitions), given.get("default")
            yield Row(
                ".".join((*above, key)),
                " or ".join(dict.fromkeys(map(_describe_type, options))),
                key in holder.get("required", ()),
                "" if default in (None, "", [], {}) else data.to_text(default),
                given.get("description", ""),
            )
            for option in options if len(above) < _MAX_DEPTH else ():
                yield from rows(option, (*above, key))
                for item in _options(option.get("items"), definitions):
                    yield from rows(item, (*above, f"{key}[]"))

    return list(dict.fromkeys(rows(_options(schema, definitions)[0], ())))
