"""Checks users' JSON Schemas, and validates values against them. Nothing is fetched.

It uses the jsonschema library, with exact numbers, RE2 for patterns, and its time charged as work.
"""

from collections.abc import Callable, Hashable, Iterator
from contextvars import ContextVar
from datetime import datetime
from decimal import Decimal
from functools import cache, lru_cache
from itertools import islice
from time import thread_time_ns
from typing import Any
from urllib.parse import urlsplit

import attrs
import jsonschema
from jsonschema import FormatChecker, ValidationError, validators
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from headrace.base import data
from headrace.base.data import Json
from headrace.base.emails import is_email
from headrace.base.errors import Invalid, Refusal
from headrace.engine.expressions.env import Env, ExpressionError
from headrace.engine.expressions.operators import OPERATORS
from headrace.engine.expressions.patterns import pattern_for

MAX_ERRORS = 100
DRAFTS: tuple[Any, ...] = (
    jsonschema.Draft202012Validator,
    jsonschema.Draft201909Validator,
    jsonschema.Draft7Validator,
    jsonschema.Draft6Validator,
    jsonschema.Draft4Validator,
)

_MESSAGES = {
    None: "This is not allowed.",
    "required": "This is required.",
    "additionalProperties": "This key is not allowed.",
    "enum": "This must be one of {}.",
    "const": "This must be {}.",
    "pattern": "This must match the pattern {}.",
    "format": "This must have the format {}.",
    "minimum": "This must be at least {}.",
    "maximum": "This must be at most {}.",
    "exclusiveMinimum": "This must be more than {}.",
    "exclusiveMaximum": "This must be less than {}.",
    "multipleOf": "This must be a multiple of {}.",
    "minLength": "This must have at least {} character(s).",
    "maxLength": "This must have at most {} character(s).",
    "minItems": "This must have at least {} item(s).",
    "maxItems": "This must have at most {} item(s).",
    "minProperties": "This must have at least {} key(s).",
    "maxProperties": "This must have at most {} key(s).",
    "uniqueItems": "The items must all differ.",
    "anyOf": "This must fit one of the schemas in 'anyOf'.",
    "oneOf": "This must fit exactly one of the schemas in 'oneOf'.",
    "not": "This must not fit the schema in 'not'.",
    "contains": "An item must fit the schema in 'contains'.",
}

Errors = Iterator[ValidationError]
Keyword = Callable[[Any, Json, Json, Json], Errors | None]


class _Meter:
    def __init__(self, env: Env) -> None:
        self.env, self._since = env, thread_time_ns()

    def charge(self) -> None:
        self._since = self.env.spend_time(self._since)


_meter: ContextVar[_Meter] = ContextVar("meter")


def _matches(pattern: str, text: str) -> bool:
    return pattern_for(_meter.get().env, pattern, text).search(text) is not None


def _pattern(validator: Any, pattern: str, value: Json, schema: Json) -> Errors:
    if type(value) is str and not _matches(pattern, value):
        yield ValidationError("")


def _pattern_properties(validator: Any, patterns: Json, value: Json, schema: Json) -> Errors:
    for key in value if type(value) is dict else ():
        for pattern, inner in patterns.items():
            if _matches(pattern, key):
                yield from validator.descend(value[key], inner, path=key)


def _additional_properties(validator: Any, inner: Json, value: Json, schema: Json) -> Errors:
    named, patterns = schema.get("properties", ()), schema.get("patternProperties", ())
    for key in value if type(value) is dict else ():
        if key in named or any(_matches(pattern, key) for pattern in patterns):
            continue
        if inner is False:
            _meter.get().charge()
            yield ValidationError("", path=[key])
        else:
            yield from validator.descend(value[key], inner, path=key)


def _required(validator: Any, keys: Json, value: Json, schema: Json) -> Errors:
    if type(value) is dict:
        yield from (ValidationError("", path=[key]) for key in keys if key not in value)


def _multiple_of(validator: Any, divisor: Json, value: Json, schema: Json) -> Errors:
    if data.is_number(value) and OPERATORS["%"](_meter.get().env, value, divisor):
        yield ValidationError("")


def _hashable(value: Json) -> Hashable:
    """Numbers become text, whose hashes nobody can make collide."""
    if type(value) is dict:
        return frozenset((key, _hashable(item)) for key, item in value.items())
    if data.is_number(value):
        sign, digits, exponent = Decimal(value).as_tuple()
        kept = "".join(map(str, digits)).rstrip("0")
        return f"{sign} {kept} {int(exponent) + len(digits)}".encode() if kept else b""
    return tuple(map(_hashable, value)) if type(value) is list else value


def _unique_items(validator: Any, wanted: Json, value: Json, schema: Json) -> Errors:
    if wanted and type(value) is list:
        _meter.get().env.spend_deep(value)
        if len(set(map(_hashable, value))) < len(value):
            yield ValidationError("")


_CUSTOM: dict[str, Keyword] = {
    "pattern": _pattern,
    "patternProperties": _pattern_properties,
    "additionalProperties": _additional_properties,
    "required": _required,
    "multipleOf": _multiple_of,
    "uniqueItems": _unique_items,
}


def _charged(name: str, keyword: Keyword) -> Keyword:
    quadratic = name.startswith("unevaluated")

    def charged(validator: Any, given: Json, value: Json, schema: Json) -> Errors | None:
        meter = _meter.get()
        meter.charge()
        if quadratic and type(value) in (list, dict):
            meter.env.spend(len(value) ** 2 >> 6)
        return keyword(validator, given, value, schema)

    return charged


def _evolve(validator: Any, **changes: Any) -> Any:
    """The library's `evolve` goes back to a stock validator at every `$schema`."""
    _meter.get().charge()
    return attrs.evolve(validator, **changes)


def _is_integer(checker: Any, value: Json) -> bool:
    return type(value) is int or (type(value) is Decimal and value == value.to_integral_value())


@cache
def _bounded(draft: Any) -> Any:
    keywords = {name: _charged(name, each) for name, each in (draft.VALIDATORS | _CUSTOM).items()}
    types = draft.TYPE_CHECKER.redefine("integer", _is_integer)
    bounded = validators.extend(draft, keywords, type_checker=types)  # type: ignore[no-untyped-call]
    bounded.evolve = _evolve
    return bounded


def _for_text(test: Callable[[str], object]) -> Callable[[object], bool]:
    return lambda value: not isinstance(value, str) or bool(test(value))


_FORMATS = FormatChecker(["date", "ipv4", "ipv6", "uuid"])
for _name, _test in {
    "email": is_email,
    "date-time": lambda text: text[10:11] in "Tt" and datetime.fromisoformat(text.upper()).tzinfo,
    "uri": lambda text: urlsplit(text).scheme and " " not in text,
    "regex": lambda text: pattern_for(_meter.get().env, text, ""),
}.items():
    _FORMATS.checks(_name, ValueError)(_for_text(_test))


def draft_of(schema: Json) -> Any:
    """Return the validator class for `$schema`, or None if that draft is unsupported."""
    named = schema.get("$schema") if type(schema) is dict else None
    if named is None:
        return DRAFTS[0]
    ids = {draft.ID_OF(draft.META_SCHEMA).rstrip("#").partition(":")[2]: draft for draft in DRAFTS}
    return ids.get(str(named).rstrip("#").partition(":")[2])


def _message(error: Any) -> str:
    """Say why a value does not fit, in JSON's terms and without repeating the value."""
    keyword, given = error.validator, error.validator_value
    if keyword == "type":
        wanted = " or ".join(given) if type(given) is list else given
        return f"This must be of the type {wanted}, not {data.describe(error.instance)}."
    if keyword == "format" and given == "regex":
        return f"{str(error.cause).removesuffix('.')}.".replace("the", "The", 1)
    if (
        keyword in ("minimum", "maximum")
        and error.schema.get(f"exclusive{keyword.title()}") is True
    ):
        keyword = f"exclusive{keyword.title()}"  # As draft 4 writes it.
    if (sentence := _MESSAGES.get(keyword)) is None:
        return f"{error.message[:200]}."
    return sentence.format(data.to_text(given)[:200]) if "{}" in sentence else sentence


def validation_errors(env: Env, value: Json, schema: Json) -> list[dict[str, str]]:
    """Validate a value against a schema that has passed `problem_with`."""
    # With a registry of its own, the library fetches nothing.
    validator = _bounded(draft_of(schema))(schema, registry=Registry(), format_checker=_FORMATS)
    token = _meter.set(_Meter(env))
    try:
        return [
            {
                "path": ".".join(map(str, e.path)),
                "keyword": e.validator or "false",
                "message": _message(e),
            }
            for e in islice(validator.iter_errors(value), MAX_ERRORS)
        ]
    except ExpressionError as error:
        if env.fuel >= 0:
            raise Invalid(error.message, "validation_limit") from None
        message = "The check needs more than a step's limit of work. Check the items in a Loop."
        raise Invalid(message, "validation_limit") from None
    except RecursionError:
        message = "The schema refers to itself too deeply, or without end."
        raise Invalid(message, "validation_limit") from None
    finally:
        _meter.reset(token)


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
    """Yield each subschema with the resolver for its references."""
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
