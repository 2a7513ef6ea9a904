"""Gateway endpoints."""

from litestar import delete, get, put
from litestar.params import FromPath

from headrace.base.data import Json
from headrace.features.gateway import endpoints
from headrace.features.gateway.definition import Definition
from headrace.features.gateway.openapi import describe
from headrace.web.api.solutions import S
from headrace.web.guard import needs
from headrace.web.request import Call
from headrace.web.responses import Answer, Cursor, Limit, Page, answer, page

E = S + "/endpoints/{slug:str}"


class Endpoint(Definition):
    slug: str
    url: str


def _shown(request: Call, slug: str, definition: Definition) -> dict[str, Json]:
    url = endpoints.url_of(request.here, slug, definition)
    return {"slug": slug, "url": url} | definition.model_dump()


@get(S + "/endpoints", opt=needs("viewer"), gives=Page[Endpoint])
async def list_endpoints(request: Call, cursor: Cursor = "", limit: Limit = 100) -> Answer:
    """List the gateway endpoints, by slug."""
    found = await endpoints.list_endpoints(request.here, cursor, limit + 1)
    return page(list(found), limit, lambda slug: _shown(request, slug, found[slug]), str)


@put(E, opt=needs("builder"), takes=Definition, gives=Endpoint)
async def save_endpoint(request: Call, slug: FromPath[str]) -> Answer:
    """Create or replace a gateway endpoint."""
    definition = await request.fields(Definition)
    await endpoints.save_endpoint(request.here, slug, definition)
    return answer(_shown(request, slug, definition))


@get(E, opt=needs("viewer"), gives=Endpoint)
async def get_endpoint(request: Call, slug: FromPath[str]) -> Answer:
    """Read a gateway endpoint."""
    return answer(_shown(request, slug, await endpoints.get_endpoint(request.here, slug)))


@delete(E, opt=needs("builder"))
async def delete_endpoint(request: Call, slug: FromPath[str]) -> None:
    """Delete a gateway endpoint. Its flow and runs stay."""
    await endpoints.delete_endpoint(request.here, slug)


@get(S + "/gateway/openapi.json", opt=needs("viewer"))
async def describe_gateway(request: Call) -> Answer:
    """Read the OpenAPI description of the Solution's endpoints."""
    return answer(await describe(request.engine.versions, request.here))
