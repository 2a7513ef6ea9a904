"""The API's description of itself."""

import asyncio

from litestar import get

from headrace.base import schema_docs
from headrace.base.data import Json
from headrace.features.editor.flow_schema import flow_schema
from headrace.web import openapi
from headrace.web.guard import needs
from headrace.web.rendering import Page, render
from headrace.web.request import Call
from headrace.web.responses import Answer, answer


@get("/openapi.json", opt=needs("anyone"), include_in_schema=False)
async def get_openapi() -> Answer:
    return answer(openapi.document())


@get("/flow-schema.json", opt=needs("anyone"), include_in_schema=False)
async def get_flow_schema() -> Answer:
    return answer(await asyncio.to_thread(flow_schema))


@get("/docs", opt=needs("anyone"), include_in_schema=False)
async def show_reference(request: Call) -> Page:
    document = openapi.document()
    groups: dict[str, list[Json]] = {}
    for path, operations in sorted(document["paths"].items()):
        for method, operation in operations.items():
            groups.setdefault(operation["tags"][0], []).append((method, path, operation))
    shown = {"document": document, "groups": dict(sorted(groups.items())), "schemas": schema_docs}
    return render(request, "api_reference.html", 200, **shown)
