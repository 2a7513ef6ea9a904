"""JSON Schemas in words, for references that people read."""

from typing import NamedTuple

from headrace.base import data
from headrace.base.data import Json

_WORDS = {"string": "text", "integer": "whole number", "boolean": "true or false"}


class Member(NamedTuple):
    name: str
    kind: str
    default: str
    """`required`, the default as JSON, or nothing."""
    help: str


def in_words(schema: Json) -> str:
    if "$ref" in schema:
        return str(schema["$ref"].rpartition("/")[2])
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return " or ".join(dict.fromkeys(map(in_words, choices)))
    if "enum" in schema or "const" in schema:
        return ", ".join(map(data.to_text, schema.get("enum") or [schema["const"]]))
    if schema.get("x-widget") == "duration":
        return "duration"
    if schema.get("format") == "date-time":
        return "time"
    kind = schema.get("type", "any")
    if type(kind) is list:
        return " or ".join(_WORDS.get(each, str(each)) for each in kind)
    if kind in ("array", "object"):
        inner = schema.get("items") or schema.get("additionalProperties")
        outer = "list" if kind == "array" else "object"
        return f"{outer} of {in_words(inner)}" if type(inner) is dict and inner else outer
    bounds = (("from", schema.get("minimum")), ("to", schema.get("maximum")))
    limits = [f"{word} {bound:,.0f}" for word, bound in bounds if bound is not None]
    return " ".join([_WORDS.get(kind, str(kind)), *limits])


def member(name: str, schema: Json, required: bool) -> Member:
    given = schema.get("default")
    default = "" if given in (None, "", [], {}) else data.to_text(given)
    help_text = " ".join(schema.get("description", "").split())
    return Member(name, in_words(schema), "required" if required else default, help_text)


def members_of(schema: Json) -> list[Member]:
    required = schema.get("required", ())
    return [member(k, each, k in required) for k, each in schema.get("properties", {}).items()]
