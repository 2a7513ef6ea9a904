"""The API's description of itself."""

import asyncio

from litestar import get

from headrace.base import schema_docs
from headrace.base.data import Json
from headrace.features.editor.flow_schema import flow_schema
from headrace.web import openapi
from headrace.web.html.rendering import Page, render
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, respond


@get("/openapi.json", opt=needs("anyone"), include_in_schema=False)
async def get_openapi() -> ApiResponse:
    return respond(openapi.document())


@get("/flow-schema.json", opt=needs("anyone"), include_in_schema=False)
async def get_flow_schema() -> ApiResponse:
    return respond(await asyncio.to_thread(flow_schema))


@get("/docs", opt=needs("anyone"), include_in_schema=False)
async def show_reference(request: Request) -> Page:
    document = openapi.document()
    groups: dict[str, list[Json]] = {}
    for path, operations in sorted(document["paths"].items()):
        for method, operation in operations.items():
            groups.setdefault(operation["tags"][0], []).append((method, path, operation))
    shown = {"document": document, "groups": dict(sorted(groups.items())), "schemas": schema_docs}
    return render(request, "api_reference.html", 200, **shown)
