"""The OpenAPI document. Litestar describes paths and parameters; routes declare their bodies.

Handlers read and write bodies themselves, to keep every digit. So a route says what those are
with `accepts=` and `returns=` in its decorator: a model, a TypedDict, `Page[...]` or `Json`.
"""

from functools import cache
from importlib.metadata import version
from typing import Any

from litestar import Litestar
from litestar.handlers import HTTPRouteHandler
from litestar.openapi import OpenAPIConfig
from pydantic import TypeAdapter

from headrace.base.data import Json
from headrace.engine.flows.document import Document
from headrace.web.http.request import API
from headrace.web.http.responses import ProblemDocument
from headrace.web.routes import handlers_of

_ABOUT = (
    "Send `Authorization: Bearer TOKEN`; the token names the tenant. Errors are problem documents "
    "(RFC 9457) with a `code`. Lists are `{items, next}`, paged by `cursor` and `limit`. "
    "A change that would break a live flow gets 409 with `breaks`; `?force=true` makes it anyway."
)
_STRING = {"type": "string"}
_IF_MATCH = {
    "name": "If-Match",
    "in": "header",
    "required": False,
    "description": "An ETag. The answer is 412 if the revision is another by now.",
    "schema": _STRING,
}


@cache
def document() -> dict[str, Json]:
    return describe([each for each in handlers_of("api") if each.include_in_schema is not False])


def describe(handlers: list[HTTPRouteHandler]) -> dict[str, Json]:
    config = OpenAPIConfig(
        "Headrace", version("headrace"), description=_ABOUT, use_handler_docstrings=True
    )
    app = Litestar(handlers, openapi_config=config, logging_config=None)
    described: dict[str, Json] = app.openapi_schema.to_schema()

    shapes = {each.opt.get(key, Json) for each in handlers for key in ("accepts", "returns")}
    shapes.add(ProblemDocument)
    # Sorted, because Pydantic numbers two pages of the same name in this order.
    schemas, shared = TypeAdapter.json_schemas(
        [(shape, "validation", TypeAdapter(shape)) for shape in sorted(shapes, key=repr)],
        ref_template="#/components/schemas/{model}",
    )
    for route in app.routes:
        for method, (handler, _) in getattr(route, "route_handler_map", {}).items():
            if operation := described["paths"].get(route.path_format, {}).get(method.lower()):
                _complete(operation, handler, schemas)
    described["servers"] = [{"url": API}]
    described["security"] = [{"token": []}]
    described["components"] = {
        "schemas": described["components"]["schemas"] | shared["$defs"],
        "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
    }
    return dict(described)


def _complete(operation: Json, handler: HTTPRouteHandler, schemas: dict[Any, Json]) -> None:
    def content(shape: Any, kind: str = "application/json") -> Json:
        kinds = [kind, "application/yaml"] if shape is Document else [kind]
        return {each: {"schema": schemas[shape, "validation"]} for each in kinds}

    operation["summary"] = handler.handler_name.replace("_", " ").capitalize()
    module = handler.fn.__module__.rpartition(".")[2]
    operation.setdefault("tags", [module.replace("_", " ").capitalize()])
    operation["x-role"] = handler.opt["needs"]
    if "accepts" in handler.opt:
        kind = handler.opt.get("accepts_as", "application/json")
        operation["requestBody"] = {"content": content(handler.opt["accepts"], kind)}
    done: Json = {"description": "Done."}
    if "edits" in handler.opt:
        if "DELETE" not in handler.http_methods:
            done["headers"] = {"ETag": {"description": "The revision.", "schema": _STRING}}
        if "GET" not in handler.http_methods:
            operation.setdefault("parameters", []).append(_IF_MATCH)
    if handler.status_code != 204:
        kind = handler.opt.get("returns_as", "application/json")
        done["content"] = content(handler.opt.get("returns", Json), kind)
    operation["responses"] = {str(handler.status_code): done}
    if handler.status_code == 202 and "wait" in handler.parsed_fn_signature.parameters:
        operation["responses"] = {
            "200": done | {"description": "The run ended within `wait`."},
            "202": done | {"description": "The run is stored."},
        }
    operation["responses"]["default"] = {
        "description": "Refused.",
        "content": content(ProblemDocument, "application/problem+json"),
    }
