"""Integrations, and the actions that a step can name."""

from datetime import datetime

from litestar import get, put
from litestar.params import FromPath, FromQuery
from pydantic import BaseModel, ConfigDict
from typing_extensions import TypedDict

from headrace.base import data
from headrace.base.columns import dump_row
from headrace.base.data import Json
from headrace.base.errors import NotFound
from headrace.engine.flows.catalogue import schema_of
from headrace.engine.sdk.actions import built_in_actions, is_write, split_imported
from headrace.features.integrations import store, tables
from headrace.features.integrations.description import MAX_DESCRIPTION
from headrace.tenants.scope import Scope
from headrace.web.api.solutions import S
from headrace.web.guard import needs
from headrace.web.request import Call
from headrace.web.resources import ResourceApi, ResourceShape
from headrace.web.responses import Answer, Page, answer


class SkippedOperation(TypedDict):
    name: str
    cause: str


class Integration(ResourceShape):
    title: str
    url: str
    operations: int
    chosen: int
    skipped: list[SkippedOperation]
    edited_at: datetime
    edited_by: str


class IntegrationOperation(TypedDict):
    name: str
    title: str
    tag: str
    chosen: bool


class ChosenOperations(BaseModel):
    model_config = ConfigDict(extra="forbid")

    chosen: list[str]


class IntegrationAction(TypedDict):
    name: str
    title: str
    integration: str
    writes: bool
    connection_kind: str


def _shown(scope: Scope, row: tables.Integration) -> dict[str, Json]:
    told = dump_row(row, Integration.__annotations__)
    return told | {"skipped": data.decode(row.skipped)}


INTEGRATIONS = ResourceApi(tables.Integration, _shown, Integration, deletes="builder")
list_integrations, get_integration, delete_integration = INTEGRATIONS.routes()
_OPERATIONS = INTEGRATIONS.one + "/operations"


@put(
    INTEGRATIONS.one,
    opt=needs("builder"),
    request_max_body_size=MAX_DESCRIPTION,
    takes=Json,
    gives=Integration,
)
async def import_integration(request: Call, slug: FromPath[str]) -> Answer:
    """Create or replace an Integration from an OpenAPI 2 or 3 description, as JSON or YAML."""
    await store.import_description(request.here, slug, await request.body())
    return answer(await INTEGRATIONS.read(request.here, slug))


@get(_OPERATIONS, opt=needs("viewer"), gives=Page[IntegrationOperation])
async def list_operations(request: Call, slug: FromPath[str]) -> Answer:
    """List all the operations of an Integration, in one page."""
    await request.here.read(tables.Integration, slug)
    found = await store.list_operations(request.here, slug)
    items = [{key: each[key] for key in IntegrationOperation.__annotations__} for each in found]
    return answer({"items": items, "next": None})


@put(_OPERATIONS, opt=needs("builder"), takes=ChosenOperations, gives=Integration)
async def choose_operations(request: Call, slug: FromPath[str]) -> Answer:
    """Say which operations flows may use as actions."""
    await store.choose_actions(request.here, slug, (await request.fields(ChosenOperations)).chosen)
    return answer(await INTEGRATIONS.read(request.here, slug))


@get(S + "/actions", opt=needs("viewer"), gives=Page[IntegrationAction])
async def list_actions(request: Call) -> Answer:
    """List what an Integration step can do, built in or imported, in one page."""
    found = [
        (a.name, a.title, a.app.title, a.app.connection.kind) for a in built_in_actions().values()
    ]
    found += [
        (f"{each['slug']}.{each['name']}", each["title"], each["slug"], "http")
        for each in await store.list_operations(request.here)
    ]
    items = [
        IntegrationAction(
            name=name, title=title, integration=app, writes=is_write(name), connection_kind=kind
        )
        for name, title, app, kind in found
    ]
    return answer({"items": items, "next": None})


@get(S + "/actions/inputs", opt=needs("viewer"), gives=Json)
async def get_action_inputs(request: Call, action: FromQuery[str] = "") -> Answer:
    """Read the JSON Schema of an action's inputs."""
    if known := built_in_actions().get(action):
        return answer(schema_of(known.inputs))
    if (named := split_imported(action)) and (
        found := await store.find_operation(request.here, *named)
    ):
        return answer(found.schema)
    raise NotFound(f"There is no action {action[:200]!r} in this Solution.")
