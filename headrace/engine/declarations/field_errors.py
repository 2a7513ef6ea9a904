"""Turns pydantic's validation errors into messages and problems."""

from collections.abc import Sequence
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from headrace.base.data import Json, describe
from headrace.base.errors import Invalid
from headrace.base.names import suggest
from headrace.base.problems import Problem, error
from headrace.engine.declarations.fields import hints_of


def dotted(place: Sequence[str | int]) -> str:
    return ".".join(str(key) for key in place if key != "[key]")


_WANTED = {
    "bool": "true or false",
    "dict": "an object",
    "model": "an object",
    "list": "a list",
    "tuple": "a list",
    "string": "text",
    "int": "a whole number",
    "float": "a number",
    "decimal": "a number",
}
_BESIDE_THE_FIELD = {
    "missing": "This is required.",
    "string_pattern_mismatch": "This is not in the right form. Look for spaces and stray signs.",
}
"""For a form, whose reader knows no keys or regular expressions."""
_SIZE_LIMITS = {
    "string_too_short": ("least", "character"),
    "string_too_long": ("most", "character"),
    "too_short": ("least", "item"),
    "too_long": ("most", "item"),
}


def explain(model: type[BaseModel], fault: ErrorDetails) -> str:
    kind, place = fault["type"], fault["loc"]
    if kind == "union_tag_not_found":
        return f"{fault['ctx']['discriminator']} is required."
    if kind == "union_tag_invalid":
        return f"{fault['ctx']['discriminator']} must be one of {fault['ctx']['expected_tags']}."
    if kind == "extra_forbidden":
        known = list(hints_of(_model_at(model, place[:-1])))
        hint = suggest(str(place[-1]), known) or (known and f" Known keys: {', '.join(known)}.")
        return f"There is no key '{place[-1]}' here.{hint or ''}"
    if kind == "missing":
        return f"'{place[-1]}' is required."
    if kind == "string_pattern_mismatch":
        return f"{fault['input'][:80]!r} is not allowed: it must match {fault['ctx']['pattern']}."
    if kind in _SIZE_LIMITS:
        bound, unit = _SIZE_LIMITS[kind]
        limit = fault["ctx"]["min_length" if bound == "least" else "max_length"]
        return f"This must have at {bound} {limit:,} {unit}{'' if limit == 1 else 's'}."
    wanted, _, cause = kind.partition("_")
    if cause in ("type", "parsing", "from_float") and wanted in _WANTED:
        return f"This must be {_WANTED[wanted]}, not {describe(fault['input'])}."
    message = fault["msg"].removeprefix("Value error, ").replace("Input should", "This must")
    return message.rstrip(".") + "."


def place_of(model: type[BaseModel], place: Sequence[str | int]) -> list[str | int]:
    """Drop the tagged union's variant name, which pydantic puts after its field."""
    field = model.model_fields.get(str(place[0])) if place else None
    return [*place[:1], *place[2:]] if field and field.discriminator else list(place)


def problem_from(
    model: type[BaseModel], fault: ErrorDetails, code: str, step: str | None, *under: str
) -> Problem:
    code = "unknown_key" if fault["type"] == "extra_forbidden" else code
    return error(
        code, step, dotted((*under, *place_of(model, fault["loc"]))) or None, explain(model, fault)
    )


def _model_at(model: type[BaseModel], place: Sequence[str | int]) -> type[BaseModel]:
    for key, following in zip(place, [*place[1:], None], strict=False):
        if (field := model.model_fields.get(str(key))) and field.discriminator:
            tag, variants = str(field.discriminator), get_args(field.annotation)
            tagged = (v for v in variants if v is not type(None))
            model = next(
                (v for v in tagged if following in get_args(v.model_fields[tag].annotation)), model
            )
        elif field:
            model = _model_in(model.model_fields[str(key)].annotation) or model
    return model


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)


M = TypeVar("M", bound=BaseModel)


def validate(model: type[M], value: Json) -> M:
    try:
        return model.model_validate(value)
    except ValidationError as invalid:
        faults = [(dotted(place_of(model, f["loc"])), f) for f in invalid.errors()[:100]]
    message = " ".join(f"{field or 'The body'}: {explain(model, f)}" for field, f in faults[:5])
    fields = [
        {"field": field, "message": _BESIDE_THE_FIELD.get(f["type"]) or explain(model, f)}
        for field, f in faults
    ]
    raise Invalid(message, "invalid_request", fields=fields)
