"""Checks that a user's schema is valid, and refers to nothing outside itself."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Refusal
from headrace.engine.expressions.env import Env
from headrace.engine.expressions.patterns import pattern_for
from headrace.engine.json_schema.validator import draft_of, validation_errors


def problem_with(schema: Json) -> str | None:
    return _problem_with(data.encode(schema))


@lru_cache(maxsize=32)
def _problem_with(encoded: bytes) -> str | None:
    """Cached, since a flow is checked at every edit, and its schemas seldom change."""
    schema, env = data.decode(encoded), Env({})
    if type(schema) not in (dict, bool):
        return f"A schema is an object, not {data.describe(schema)}."
    if (draft := draft_of(schema)) is None:
        return "'$schema' must name draft 4, 6, 7, 2019-09 or 2020-12."
    try:
        if errors := validation_errors(env, schema, draft.META_SCHEMA):
            return f"{errors[0]['path']}: {errors[0]['message']}"
        root = specification_with(draft.ID_OF(draft.META_SCHEMA)).create_resource(schema)
        return _first_problem(env, list(_subschemas(root, Registry().resolver_with_root(root))))
    except Refusal:
        return "The schema is too large or too deep to be checked."
    except (ValueError, TypeError, AttributeError) as error:
        return f"The schema cannot be used: {error}."


def _subschemas(resource: Resource[Any], resolver: Any) -> Iterator[tuple[Json, Any]]:
    """Every schema within a schema, with what resolves its references."""
    if type(resource.contents) is dict:
        yield resource.contents, resolver
        for inner in resource.subresources():
            yield from _subschemas(inner, resolver.in_subresource(inner))


def _first_problem(env: Env, parts: list[tuple[Json, Any]]) -> str | None:
    known, root = {id(part) for part, _ in parts}, parts and parts[0][0]
    for part, resolver in parts:
        if "$schema" in part and draft_of(part) is not draft_of(root):
            return "A part of the schema names another draft than the whole."
        for pattern in part.get("patternProperties", ()):
            pattern_for(env, pattern, "")
        for reference in (part[key] for key in ("$ref", "$dynamicRef") if key in part):
            try:
                target = resolver.lookup(reference).contents
            except Unresolvable:
                target = None
            if type(target) is not bool and id(target) not in known:
                return f"'{reference[:200]}' is not a schema within this one. Nothing is fetched."
    # To find the keys that are left, the library would match those patterns without RE2.
    if {"patternProperties", "unevaluatedProperties"} <= {key for part, _ in parts for key in part}:
        return "A schema cannot have both 'patternProperties' and 'unevaluatedProperties'."
    return None
