"""Calls of the API as tools. A tool is described by its route, and is a request to that route
with the caller's own credentials, so it has the same checks, rights and audit entries."""

import asyncio
import re
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Invalid, Refusal
from headrace.base.names import suggest
from headrace.engine.flows.document import Document
from headrace.tenants.scope import Role
from headrace.web import openapi
from headrace.web.http.request import API, Request
from headrace.web.routes import handlers_of

if TYPE_CHECKING:
    import httpx

LOOKUPS = (
    *("describe_types", "list_flows", "get_flow", "list_choices", "list_connections"),
    *("list_variables", "list_fact_base_tables", "list_saved_queries", "list_actions"),
    *("get_action_inputs", "list_runs", "get_payload", "list_steps", "list_labels"),
    *("get_flow_status", "get_run"),
)
"""What the Builder may call without asking. None changes anything."""
_OFFERED = (
    *("get_guide", "list_types", "list_solutions", *LOOKUPS),
    *("list_versions", "compare_versions"),
    *("save_flow", "check_document", "test_draft", "publish_flow", "deploy_version"),
    *("enable_flow", "disable_flow", "start_run", "cancel_run", "rerun_run"),
)
"""Nothing here deletes, shows a secret, changes access or settles an unknown outcome."""

_REVISION = {
    "type": "integer",
    "description": "Go ahead only if the draft is at this revision; 0 if it must be new.",
}
_KEY = {"type": "string", "description": "A repeat with this key gives the first run."}
_HEADERS = {"revision": ("if-match", _REVISION), "idempotency_key": ("idempotency-key", _KEY)}
_HEADER_ARGUMENTS = {
    "save_flow": ["revision"],
    "publish_flow": ["revision"],
    "test_draft": ["revision", "idempotency_key"],
    "start_run": ["idempotency_key"],
    "rerun_run": ["idempotency_key"],
}
_DOCUMENT = {
    "anyOf": [{"type": "string"}, {"type": "object"}],
    "description": "The whole flow, as YAML text or an object. See get_guide.",
}
_SEGMENT = re.compile(r"\w[\w.-]{0,199}", re.ASCII)
"""A path segment that cannot redirect the request to another route."""
_LINE = re.compile(r"[ -~]{1,500}")


@dataclass(slots=True)
class Operation:
    name: str
    description: str
    method: str
    path: str
    role: Role
    properties: dict[str, Json] = field(default_factory=dict)
    required: list[str] = field(default_factory=list)
    locations: dict[str, str] = field(default_factory=dict)
    """Where each argument goes: `path`, `query`, `header`, `field`, `document` or `payload`."""

    @property
    def read_only(self) -> bool:
        return self.method == "GET" or self.role == "viewer"

    def add_argument(self, name: str, location: str, schema: Json, required: bool = False) -> None:
        self.properties[name], self.locations[name] = schema, location
        self.required += [name] * required

    def schema(self, without: tuple[str, ...] = ()) -> dict[str, Json]:
        return {
            "type": "object",
            "properties": {k: each for k, each in self.properties.items() if k not in without},
            "required": [key for key in self.required if key not in without],
            "additionalProperties": False,
        }

    async def call(
        self, request: Request, credentials: dict[str, str], given: dict[str, Json]
    ) -> str:
        """Returns the response's JSON, or raises the API's refusal."""
        import httpx

        sent = self.request_for(given)
        sent.headers.update(credentials)
        request.forget_body()  # The inner request reserves for it, and must not wait for this one.
        response = await httpx.ASGITransport(request.app).handle_async_request(sent)  # type: ignore[arg-type]
        text = (await response.aread()).decode()
        if response.is_success:
            return text
        problem = data.decode(text)
        refusal = Refusal(problem.pop("detail"), problem.pop("code"))
        refusal.status = problem.pop("status")
        refusal.details = {k: v for k, v in problem.items() if k not in ("type", "title")}
        raise refusal

    def request_for(self, given: dict[str, Json]) -> "httpx.Request":
        """Raises Invalid for arguments that the operation does not take."""
        import httpx

        if unknown := next((key for key in given if key not in self.locations), None):
            hint = suggest(unknown, self.locations) or f" It takes: {', '.join(self.locations)}."
            raise Invalid(f"{self.name} has no argument {unknown[:80]!r}.{hint}")
        if missing := [key for key in self.required if given.get(key) is None]:
            raise Invalid(f"{self.name} needs: {', '.join(missing)}.")

        def at(where: str) -> dict[str, Json]:
            return {k: v for k, v in given.items() if self.locations[k] == where and v is not None}

        def text(key: str, allowed: re.Pattern[str]) -> str:
            if not allowed.fullmatch(written := data.to_text(given[key])):
                raise Invalid(f"'{key}' cannot be {written[:80]!r}.")
            return written

        path = self.path.format_map({key: text(key, _SEGMENT) for key in at("path")})
        query = {key: data.to_text(value) for key, value in at("query").items()}
        if sum(map(len, query.values())) > 4000:
            raise Invalid("The filters are longer than the limit of 4,000 characters.")
        headers = {_HEADERS[key][0]: text(key, _LINE) for key in at("header")}
        body = data.encode(given.get("payload") if at("payload") else at("field"))
        return httpx.Request(
            self.method,
            f"http://headrace{API}{path}",
            params=query,
            headers=headers,
            content=data.to_text(given["document"]).encode() if at("document") else body,
        )


def _inlined(schema: Json, shared: dict[str, Json]) -> Json:
    """Without `$ref`, which not every model's server follows."""
    if type(schema) is list:
        return [_inlined(each, shared) for each in schema]
    if type(schema) is not dict:
        return schema
    if "$ref" in schema:
        return _inlined(shared[schema["$ref"].rpartition("/")[2]], shared)
    return {key: _inlined(value, shared) for key, value in schema.items()}


@cache
def _operations() -> dict[str, Operation]:
    handlers = {each.handler_name: each for each in handlers_of("api")}
    document = openapi.describe([handlers[name] for name in _OFFERED])
    created = {}
    for name in _OFFERED:
        handler = handlers[name]
        # A list of runs has several addresses. The one that names a flow is the most useful.
        path = re.sub(r":\w+}", "}", max(handler.paths, key=lambda each: "{flow:" in each))
        ((method,), body_type) = handler.http_methods, handler.opt.get("accepts")
        described = document["paths"][path][method.lower()]
        about = " ".join(described["description"].split())
        created[name] = operation = Operation(name, about, method, path, described["x-role"])
        for each in described.get("parameters", ()):
            operation.add_argument(each["name"], each["in"], each["schema"], each["required"])
        for argument in _HEADER_ARGUMENTS.get(name, ()):
            operation.add_argument(argument, "header", _HEADERS[argument][1])
        if body_type is Document:
            operation.add_argument("document", "document", _DOCUMENT, required=True)
        elif body_type is Json:
            operation.add_argument(
                "payload", "payload", {"description": "The body: any JSON value."}
            )
        elif body_type:
            body = described["requestBody"]["content"]["application/json"]["schema"]
            body = _inlined(body, document["components"]["schemas"])
            for key, schema in body["properties"].items():
                operation.add_argument(key, "field", schema, key in body.get("required", ()))
    return created


async def operations() -> dict[str, Operation]:
    """Describing the routes for the first time would hold up the process's runs."""
    return await asyncio.to_thread(_operations)
