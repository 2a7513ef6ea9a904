"""The API's path prefixes, and the list, get and delete routes of every kind of resource."""

from typing import Any

from litestar import delete, get
from litestar.handlers import HTTPRouteHandler
from litestar.params import FromPath

from headrace.base.names import plural_path
from headrace.engine.flows.resources import ResourceService
from headrace.features.administration import editables
from headrace.tenants.scope import Role
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, Cursor, Limit, Page, paginate, respond
from headrace.web.middleware.preconditions import edits

SOLUTION = "/solutions/{solution:str}"
FLOW = SOLUTION + "/flows/{flow:str}"
RUN = "/runs/{run_id:str}"
AGENT = SOLUTION + "/agents/{slug:str}"


def item_path(service: ResourceService) -> str:
    return f"{SOLUTION}/{plural_path(service.table.kind())}/{{slug:str}}"


def resource_routes(
    service: ResourceService, module: str, delete_role: Role
) -> tuple[HTTPRouteHandler, HTTPRouteHandler, HTTPRouteHandler]:
    """Assign the result to `ROUTES` in `module`, whose name is the routes' OpenAPI tag."""

    async def list_all(request: Request, cursor: Cursor = "", limit: Limit = 100) -> ApiResponse:
        found = await service.list(request.here, cursor, limit + 1)
        return paginate(found, limit, dict, lambda item: item["slug"])

    async def get_one(request: Request, slug: FromPath[str]) -> ApiResponse:
        return respond(await service.read(request.here, slug))

    async def delete_one(request: Request, slug: FromPath[str]) -> None:
        await service.delete(request.here, slug)

    one, many = service.table.kind(), plural_path(service.table.kind()).replace("-", " ")
    for handler, name, doc in (
        (list_all, f"list {many}", f"List the {many.title()}, each with what uses it."),
        (get_one, f"get {one}", f"Read one {one.title()}, with what uses it."),
        (delete_one, f"delete {one}", f"Delete one {one.title()}. Refused while it is in use."),
    ):
        handler.__name__, handler.__doc__, handler.__module__ = name.replace(" ", "_"), doc, module
    path = item_path(service)
    schema: Any = service.schema
    editing = edits(editables.OF_RESOURCE[one])
    return (
        get(path.rpartition("/")[0], opt=needs("viewer"), returns=Page[schema])(list_all),
        get(path, opt=needs("viewer") | editing, returns=schema)(get_one),
        delete(path, opt=needs(delete_role) | editing)(delete_one),
    )
