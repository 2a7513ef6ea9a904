"""Gateway endpoints."""

from litestar import delete, get, put
from litestar.params import FromPath

from headrace.features.administration import editables
from headrace.features.gateway import endpoints
from headrace.features.gateway.definition import Definition
from headrace.features.gateway.openapi import describe
from headrace.features.gateway.schemas import Endpoint, serialize_endpoint
from headrace.web.api.routing import SOLUTION
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, Cursor, Limit, Page, paginate, respond
from headrace.web.middleware.preconditions import edits

_ONE = SOLUTION + "/endpoints/{slug:str}"


@get(SOLUTION + "/endpoints", opt=needs("viewer"), returns=Page[Endpoint])
async def list_endpoints(request: Request, cursor: Cursor = "", limit: Limit = 100) -> ApiResponse:
    """List the gateway endpoints, by slug."""
    found = await endpoints.list_endpoints(request.here, cursor, limit + 1)
    return paginate(
        list(found), limit, lambda slug: serialize_endpoint(request.here, slug, found[slug]), str
    )


@put(_ONE, opt=needs("builder") | edits(editables.ENDPOINT), accepts=Definition, returns=Endpoint)
async def save_endpoint(request: Request, slug: FromPath[str]) -> ApiResponse:
    """Create or replace a gateway endpoint."""
    definition = await request.fields(Definition)
    await endpoints.save_endpoint(request.here, slug, definition)
    return respond(serialize_endpoint(request.here, slug, definition))


@get(_ONE, opt=needs("viewer") | edits(editables.ENDPOINT), returns=Endpoint)
async def get_endpoint(request: Request, slug: FromPath[str]) -> ApiResponse:
    """Read a gateway endpoint."""
    definition = await endpoints.get_endpoint(request.here, slug)
    return respond(serialize_endpoint(request.here, slug, definition))


@delete(_ONE, opt=needs("builder") | edits(editables.ENDPOINT))
async def delete_endpoint(request: Request, slug: FromPath[str]) -> None:
    """Delete a gateway endpoint. Its flow and runs stay."""
    await endpoints.delete_endpoint(request.here, slug)


@get(SOLUTION + "/gateway/openapi.json", opt=needs("viewer"))
async def describe_gateway(request: Request) -> ApiResponse:
    """Read the OpenAPI description of the Solution's endpoints."""
    return respond(await describe(request.engine.versions, request.here))
