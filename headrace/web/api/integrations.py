"""Integrations, and the actions that a step can name."""

from litestar import get, put
from litestar.params import FromPath, FromQuery

from headrace.base.data import Json
from headrace.base.errors import NotFound
from headrace.engine.flows.catalogue import schema_of
from headrace.engine.sdk.actions import built_in_actions, is_write, split_imported
from headrace.features.administration import editables
from headrace.features.integrations import schemas, store, tables
from headrace.features.integrations.description import MAX_DESCRIPTION
from headrace.web.api.routing import SOLUTION, item_path, resource_routes
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, Page, respond, single_page
from headrace.web.middleware.preconditions import edits

_ONE = item_path(schemas.INTEGRATIONS)
ROUTES = resource_routes(schemas.INTEGRATIONS, __name__, delete_role="builder")
_OPERATIONS = _ONE + "/operations"


@put(
    _ONE,
    opt=needs("builder") | edits(editables.INTEGRATION),
    request_max_body_size=MAX_DESCRIPTION,
    accepts=Json,
    returns=schemas.Integration,
)
async def import_integration(request: Request, slug: FromPath[str]) -> ApiResponse:
    """Create or replace an Integration from an OpenAPI 2 or 3 description, as JSON or YAML."""
    await store.import_description(request.here, slug, await request.body())
    return respond(await schemas.INTEGRATIONS.read(request.here, slug))


@get(
    _OPERATIONS,
    opt=needs("viewer") | edits(editables.INTEGRATION),
    returns=Page[schemas.IntegrationOperation],
)
async def list_operations(request: Request, slug: FromPath[str]) -> ApiResponse:
    """List all the operations of an Integration, in one page."""
    await request.here.read(tables.Integration, slug)
    found = await store.list_operations(request.here, slug)
    keys = schemas.IntegrationOperation.__annotations__
    return single_page([{key: each[key] for key in keys} for each in found])


@put(
    _OPERATIONS,
    opt=needs("builder") | edits(editables.INTEGRATION),
    accepts=schemas.ChosenOperations,
    returns=schemas.Integration,
)
async def choose_operations(request: Request, slug: FromPath[str]) -> ApiResponse:
    """Say which operations flows may use as actions."""
    fields = await request.fields(schemas.ChosenOperations)
    await store.choose_actions(request.here, slug, fields.chosen)
    return respond(await schemas.INTEGRATIONS.read(request.here, slug))


@get(SOLUTION + "/actions", opt=needs("viewer"), returns=Page[schemas.IntegrationAction])
async def list_actions(request: Request) -> ApiResponse:
    """List what an Integration step can do, built in or imported, in one page."""
    found = [
        (a.name, a.title, a.app.title, a.app.connection.kind) for a in built_in_actions().values()
    ]
    found += [
        (f"{each['slug']}.{each['name']}", each["title"], each["slug"], "http")
        for each in await store.list_operations(request.here)
    ]
    items = [
        schemas.IntegrationAction(
            name=name, title=title, integration=app, writes=is_write(name), connection_kind=kind
        )
        for name, title, app, kind in found
    ]
    return single_page(items)


@get(SOLUTION + "/actions/inputs", opt=needs("viewer"), returns=Json)
async def get_action_inputs(request: Request, action: FromQuery[str] = "") -> ApiResponse:
    """Read the JSON Schema of an action's inputs."""
    if known := built_in_actions().get(action):
        return respond(schema_of(known.inputs))
    named = split_imported(action)
    if named and (found := await store.find_operation(request.here, *named)):
        return respond(found.schema)
    raise NotFound(f"There is no action {action[:200]!r} in this Solution.")
