"""The JSON Schema of a flow document, for editors.

It must accept whatever the checker does, so it allows shorthands and expressions.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from headrace.base.data import Json
from headrace.engine.declarations.fields import WHOLE
from headrace.engine.declarations.registry import Declaration, step_types, trigger_types
from headrace.engine.flows.document import MAX_STEPS, RESERVED, STEP_ID, Document

_SCALAR = {"type": ["string", "number", "boolean", "null"]}
_EXPRESSION = {"type": "string", "pattern": r"\{\{"}
_ANNOTATIONS = ("title", "description", "default")


class _AsWritten(GenerateJsonSchema):
    def function_before_schema(self, schema: Any) -> Any:
        """A value that is converted first has shorthands, such as one item for a list."""
        full = super().function_before_schema(schema)
        inner = schema["schema"]["type"]
        if schema["function"]["function"] is WHOLE.func or inner == "model-fields":
            return full
        if "json_schema_input_schema" in schema:
            return full
        if inner == "str":
            return {}
        if full.get("type") == "object":
            return full | {"type": ["object", "null"]}
        return {"anyOf": [full, *([full["items"]] if "items" in full else []), _SCALAR]}


def _or_expression(schema: Json) -> Json:
    if type(schema) is not dict or schema.get("x-fixed") or schema.get("x-mode") == "literal":
        return schema
    about = {key: schema[key] for key in _ANNOTATIONS if key in schema}
    rest = {key: value for key, value in schema.items() if key not in about}
    computed = {"type": "string"} if schema.get("x-mode") == "formula" else _EXPRESSION
    return about | {"anyOf": [_allow_expressions(rest), computed]}


def _allow_expressions(schema: Json) -> Json:
    opened = {key: value for key, value in schema.items() if key not in ("oneOf", "discriminator")}
    for key in schema.keys() & {"properties", "patternProperties"}:
        opened[key] = {name: _or_expression(each) for name, each in schema[key].items()}
    for key in schema.keys() & {"items", "additionalProperties"}:
        opened[key] = _or_expression(schema[key])
    if variants := schema.get("anyOf") or schema.get("oneOf"):
        opened["anyOf"] = list(map(_allow_expressions, variants))
    return opened


def _definitions(model: type[BaseModel], name: str) -> dict[str, Json]:
    """The model's schema under `name`, and those that it refers to below that."""
    schema = model.model_json_schema(
        ref_template=f"#/definitions/{name}.{{model}}", schema_generator=_AsWritten
    )
    for key, field in model.model_fields.items():
        if field.annotation is Json:  # Any type that it states is only for its form.
            schema["properties"][field.alias or key].pop("type", None)
    return {f"{name}.{key}": part for key, part in schema.pop("$defs", {}).items()} | {name: schema}


def _select_config_by_type(box: Json, kinds: Mapping[str, Declaration], role: str) -> None:
    box["properties"]["type"] = {
        "enum": sorted(kinds),
        "enumDescriptions": [kinds[name].help for name in sorted(kinds)],
    }
    box["allOf"] = [
        {
            "if": {"properties": {"type": {"const": name}}, "required": ["type"]},
            "then": {"properties": {"config": {"$ref": f"#/definitions/{role}.{name}"}}},
        }
        for name in sorted(kinds)
    ]


@cache
def flow_schema() -> dict[str, Json]:
    """Uses JSON Schema draft 7, which editors support best."""
    parts = _definitions(Document, "flow")
    flow = parts.pop("flow")
    for name, trigger in trigger_types().items():
        parts |= _definitions(trigger.config, f"trigger.{name}")
    for name, step in step_types().items():
        parts |= {
            key: _allow_expressions(part)
            for key, part in _definitions(step.config, f"step.{name}").items()
        }
    for role, kinds in (("trigger", trigger_types()), ("step", step_types())):
        _select_config_by_type(parts[f"flow.{role.title()}"], kinds, role)
        for name in kinds:
            parts[f"{role}.{name}"]["type"] = ["object", "null"]
    when = parts["trigger.manual"]["properties"]["when"]
    parts["flow.Trigger"]["properties"]["when"] = when
    ids = {"pattern": f"^{STEP_ID}$", "not": {"enum": list(RESERVED)}}
    flow["properties"]["steps"] |= {"propertyNames": ids, "maxProperties": MAX_STEPS}
    about = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "Headrace flow"}
    return {**flow, **about, "definitions": parts}
