"""JSON Schemas for a model's answer: the form that is sent to the server, and the validation."""

import re

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Invalid, Refusal
from headrace.engine.expressions.env import Env

_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
_UNSUPPORTED = {"$ref", "$dynamicRef", "allOf", "anyOf", "oneOf", "if", "dependentSchemas"}
_UNSUPPORTED |= {"dependentRequired", "patternProperties", "prefixItems", "minProperties"}


class _NotEnforceable(Exception):
    pass


def enforceable(schema: Json, optional: bool) -> Json:
    """Reduce a schema to the subset that servers enforce: closed objects and no bounds. Returns
    None if that would forbid something that the schema asks for. `optional` is whether the server
    accepts properties that are not required."""

    def narrowed(part: Json) -> Json:
        if type(part) is not dict or "type" not in part or _UNSUPPORTED & part.keys():
            raise _NotEnforceable
        kept = {key: part[key] for key in ("type", "description", "enum") if key in part}
        if "const" in part:
            kept["enum"] = [part["const"]]
        if "array" in part["type"]:
            kept["items"] = narrowed(part.get("items"))
        if "object" in part["type"]:
            properties, required = part.get("properties", {}), set(part.get("required", ()))
            if not properties or part.get("additionalProperties") or required - properties.keys():
                raise _NotEnforceable
            if not optional and properties.keys() - required:
                raise _NotEnforceable
            kept["properties"] = {name: narrowed(child) for name, child in properties.items()}
            kept |= {"required": part.get("required", []), "additionalProperties": False}
        return kept

    try:
        return narrowed(schema)
    except _NotEnforceable:
        return None


def value_in(text: str, schema: Json) -> Json:
    from headrace.engine.json_schema import validation_errors

    fenced = _FENCED.fullmatch(text.strip())
    try:
        value = data.parse(fenced[1] if fenced else text, "The model's answer")
    except Refusal as refusal:
        raise Invalid(refusal.message, "ai_invalid_answer") from None
    if faults := validation_errors(Env({}), value, schema):
        detail = " ".join(f"{f['path'] or 'The value'}: {f['message']}" for f in faults[:5])
        raise Invalid(f"The model's answer does not fit the schema. {detail}", "ai_invalid_answer")
    return value
