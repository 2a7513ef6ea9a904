"""Connections."""

from datetime import datetime

from litestar import post, put
from litestar.params import FromPath
from pydantic import BaseModel, ConfigDict
from typing_extensions import TypedDict

from headrace.base import data
from headrace.base.data import Json
from headrace.base.scrubbing import Scrubber
from headrace.base.times import to_datetime
from headrace.engine.declarations.field_errors import validate
from headrace.engine.flows.resources import ResourceService, ResourceShape
from headrace.tenants.connections import consent, oauth, store, tables
from headrace.tenants.scope import Scope
from headrace.web.api.resource_routes import item_path, resource_routes
from headrace.web.http.guard import needs
from headrace.web.http.request import Request
from headrace.web.http.responses import ApiResponse, respond

_READ_ONLY = ("slug", "credentials", "connected", "edited_at", "edited_by", "used_by")


class ConnectionFields(BaseModel):
    """With the other settings of its kind, such as `auth` and `rate_limit`."""

    model_config = ConfigDict(extra="allow")

    kind: str
    url: str = ""


class Connection(ResourceShape):
    """With the other settings of its kind. `credentials` names those that are stored."""

    kind: str
    url: str
    credentials: list[str]
    connected: bool | None
    edited_at: datetime
    edited_by: str


class Tested(TypedDict):
    ok: bool
    message: str


class Consent(TypedDict):
    url: str


def _shown(scope: Scope, row: tables.Connection) -> dict[str, Json]:
    lent = store.open_connection(scope, row, Scrubber())
    unconnected = oauth.needs_consent(lent)
    return {
        "kind": row.type,
        **data.decode(row.settings),
        "credentials": [".".join(place) for place, _ in lent.settings.credentials()],
        "connected": None if unconnected is None else not unconnected,
        "edited_at": to_datetime(row.edited_at),
        "edited_by": row.edited_by,
    }


CONNECTIONS = ResourceService(tables.Connection, _shown, Connection)
_ONE = item_path(CONNECTIONS)
list_connections, get_connection, delete_connection = resource_routes(
    CONNECTIONS, __name__, delete_role="admin"
)


@put(_ONE, opt=needs("admin"), accepts=ConnectionFields, returns=Connection)
async def save_connection(request: Request, slug: FromPath[str]) -> ApiResponse:
    """Create or replace a Connection. A credential that is left out is kept, unless the address
    or login has changed."""
    fields = (await request.fields(ConnectionFields)).model_dump(exclude_unset=True)
    given = {key: value for key, value in fields.items() if key not in _READ_ONLY}
    await store.save_connection(request.here, tables.Connection, slug, given, validate)
    return respond(await CONNECTIONS.read(request.here, slug))


@post(_ONE + "/test", opt=needs("builder"), returns=Tested, status_code=200)
async def test_connection(request: Request, slug: FromPath[str]) -> ApiResponse:
    """Try a Connection's address and credentials, changing nothing there."""
    works, message = await store.try_connection(request.here, tables.Connection, slug)
    return respond(Tested(ok=works, message=message))


@post(_ONE + "/authorize", opt=needs("admin"), returns=Consent, status_code=200)
async def authorize_connection(request: Request, slug: FromPath[str]) -> ApiResponse:
    """Get the address at which a signed-in admin gives their OAuth 2 consent."""
    return respond(Consent(url=await consent.consent_url(request.here, slug)))
