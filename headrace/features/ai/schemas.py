"""The schema of an answer: what a server is asked to hold a model to, and our own check."""

import re

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Invalid, Refusal
from headrace.engine.expressions.env import Env

_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
_BEYOND = {"$ref", "$dynamicRef", "allOf", "anyOf", "oneOf", "if", "dependentSchemas"}
_BEYOND |= {"dependentRequired", "patternProperties", "prefixItems", "minProperties"}


class _NotEnforceable(Exception):
    pass


def problem_with(schema: Json) -> str | None:
    from headrace.engine.json_schema import schemas

    if problem := schemas.problem_with(schema):
        return problem
    if type(schema) is not dict or schema.get("type") != "object":
        return "Models answer with an object: write 'type: object', and put a list in a property."
    return None


def instruction(schema: Json) -> str:
    """Goes to every model, because some servers pass over a schema that comes apart."""
    return f"Give your answer as JSON alone, fitting this JSON Schema:\n{data.to_text(schema)}"


def enforceable(schema: Json, optional: bool) -> Json:
    """The schema with closed objects and no bounds, as servers enforce it. None if that would
    keep a model from saying something that the schema asks for. `optional`: whether the server
    takes properties that are not required."""

    def narrowed(part: Json) -> Json:
        if type(part) is not dict or "type" not in part or _BEYOND & part.keys():
            raise _NotEnforceable
        kept = {key: part[key] for key in ("type", "description", "enum") if key in part}
        if "const" in part:
            kept["enum"] = [part["const"]]
        if "array" in part["type"]:
            kept["items"] = narrowed(part.get("items"))
        if "object" in part["type"]:
            members, required = part.get("properties", {}), set(part.get("required", ()))
            if not members or part.get("additionalProperties") or required - members.keys():
                raise _NotEnforceable
            if not optional and members.keys() - required:
                raise _NotEnforceable
            kept["properties"] = {name: narrowed(member) for name, member in members.items()}
            kept |= {"required": part.get("required", []), "additionalProperties": False}
        return kept

    try:
        return narrowed(schema)
    except _NotEnforceable:
        return None


def check(value: Json, schema: Json, what: str) -> None:
    from headrace.engine.json_schema.validator import faults_in

    if faults := faults_in(Env({}), value, schema):
        told = " ".join(f"{each['path'] or 'The value'}: {each['message']}" for each in faults[:5])
        raise Invalid(f"{what} does not fit the schema. {told}", "ai_invalid_answer")


def value_in(text: str, schema: Json) -> Json:
    fenced = _FENCED.fullmatch(text.strip())
    try:
        value = data.parse(fenced[1] if fenced else text, "The model's answer")
    except Refusal as refusal:
        raise Invalid(refusal.message, "ai_invalid_answer") from None
    check(value, schema, "The model's answer")
    return value
