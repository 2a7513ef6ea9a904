"""A Solution's endpoints as an OpenAPI document."""

from contextlib import suppress

from headrace.base.data import Json
from headrace.base.errors import Conflict
from headrace.engine.declarations.inputs import Input
from headrace.engine.flows.versions import Version, Versions
from headrace.features.gateway.definition import Definition
from headrace.features.gateway.endpoints import gateway_url, list_endpoints
from headrace.features.gateway.launchpads import LaunchpadInfo, load_launchpads
from headrace.tenants.scope import Scope

_TEXT = {"type": "string"}
_TYPES: dict[str, dict[str, Json]] = {
    "number": {"type": "number"},
    "boolean": {"type": "boolean"},
    "date": _TEXT | {"format": "date"},
    "email": _TEXT | {"format": "email"},
}
_LIMITS = {
    "number": ("minimum", "maximum"),
    "multiselect": ("minItems", "maxItems"),
    **dict.fromkeys(("text", "textarea", "email"), ("minLength", "maxLength")),
}
_BEARER = {"type": "http", "scheme": "bearer"}
_SCHEMES = {
    "token": _BEARER | {"description": "An API token of operator or above."},
    "sign_in": _BEARER | {"description": "An end user's sign-in to an Identity."},
    "launchpad": {"type": "apiKey", "in": "header", "name": "X-Api-Key"},
}
_COMMON = [
    {
        "name": "wait",
        "in": "query",
        "description": "Seconds to wait for the answer.",
        "schema": {"type": "number", "minimum": 0, "maximum": 60, "default": 30},
    },
    {
        "name": "Idempotency-Key",
        "in": "header",
        "description": "A repeated key gives the first call's run.",
        "schema": _TEXT,
    },
]


def _content(kind: str, **properties: Json) -> Json:
    return {kind: {"schema": {"type": "object", "properties": properties}}}


_RESPONSES = {
    "200": {"description": "The flow's answer.", "content": {"application/json": {"schema": {}}}},
    "202": {
        "description": "The run is still open. GET `poll` with the same credentials.",
        "content": _content("application/json", run_id=_TEXT, status=_TEXT, poll=_TEXT),
    },
    "204": {"description": "The run ended without an answer."},
    "default": {
        "description": "Refused or failed; or the flow's answer, with a status of its own.",
        "content": _content("application/problem+json", code=_TEXT, detail=_TEXT, run_id=_TEXT),
    },
}


def _schema(field: Input) -> dict[str, Json]:
    schema = _TYPES.get(field.type, _TEXT)
    if field.options:
        choice = {"enum": field.options}
        schema = {"type": "array", "items": choice} if field.type == "multiselect" else choice
    more = dict(zip(_LIMITS.get(field.type, ()), (field.min, field.max), strict=False))
    more |= {"title": field.title, "description": field.help or None, "default": field.default}
    return schema | {key: value for key, value in more.items() if value is not None}


def schema_of_inputs(inputs: list[Input]) -> dict[str, Json]:
    required = [each.name for each in inputs if each.required and each.default in (None, [])]
    members = {each.name: _schema(each) for each in inputs}
    return {"type": "object", "properties": members, "required": required}


def _operation(slug: str, definition: Definition, version: Version) -> Json:
    document, inputs = version.graph.document, version.trigger.payload_fields
    whole = schema_of_inputs(inputs)
    schemas, required = whole["properties"], whole["required"]
    parameters: list[Json] = [
        {"name": name, "in": "path", "required": True, "schema": _TEXT}
        for name in definition.parameters
    ]
    operation = {
        "operationId": slug,
        "summary": document.name,
        "description": definition.description or document.description,
        "responses": _RESPONSES,
    }
    if definition.method == "GET":
        parameters += [
            {"name": name, "in": "query", "required": name in required, "schema": schema}
            for name, schema in schemas.items()
        ]
    else:
        body = whole if inputs else {}
        content = {"application/json": {"schema": body}}
        operation["requestBody"] = {"required": bool(required), "content": content}
    return operation | {"parameters": parameters + _COMMON}


def _security(slug: str, definition: Definition, launchpads: list[LaunchpadInfo]) -> list[Json]:
    """List the alternative security requirements. A sign-in's scopes are the tags it needs."""
    ways: list[Json] = [{"token": []}]
    holders = [launchpad for launchpad in launchpads if slug in launchpad.endpoints]
    if holders and not definition.tags:
        ways.append({"launchpad": []})
    if definition.identity:
        ways.append({"sign_in": definition.tags})
    if any(definition.identity or launchpad.identity for launchpad in holders):
        ways.append({"sign_in": definition.tags, "launchpad": []})
    return ways


async def describe(versions: Versions, scope: Scope) -> Json:
    """An endpoint whose flow is not published yet is left out."""
    paths, launchpads = {}, await load_launchpads(scope)
    for slug, definition in (await list_endpoints(scope)).items():
        with suppress(Conflict):
            version = (await versions.deployed(scope, definition.flow)).version
            security = _security(slug, definition, launchpads)
            operation = _operation(slug, definition, version) | {"security": security}
            paths[f"/{slug}{definition.path}"] = {definition.method.lower(): operation}
    return {
        "openapi": "3.1.0",
        "info": {"title": scope.solution.name, "version": "1"},
        "servers": [{"url": gateway_url(scope)}],
        "security": [{"token": []}],
        "paths": paths,
        "components": {"securitySchemes": _SCHEMES},
    }
