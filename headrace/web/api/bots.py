"""Bots."""

from datetime import datetime

from litestar import post, put
from litestar.params import FromPath
from pydantic import BaseModel, ConfigDict

from headrace.base import data
from headrace.base.data import Json
from headrace.base.times import to_datetime
from headrace.engine.declarations.field_errors import validate
from headrace.engine.flows.resources import ResourceService, ResourceShape
from headrace.tenants.connections import store, tables
from headrace.tenants.scope import Scope
from headrace.web.api.connections import Tested
from headrace.web.api.resource_routes import item_path, resource_routes
from headrace.web.http.guard import needs
from headrace.web.http.request import Request
from headrace.web.http.responses import ApiResponse, respond


class BotFields(BaseModel):
    """`slack` and `telegram` take a `token` and a `channel`; `teams` and `discord` a
    `webhook_url`."""

    model_config = ConfigDict(extra="allow")

    kind: str


class Bot(ResourceShape):
    """With its service's settings, such as `channel`, but no credential."""

    kind: str
    edited_at: datetime
    edited_by: str


def _shown(scope: Scope, row: tables.Bot) -> dict[str, Json]:
    edited = {"edited_at": to_datetime(row.edited_at), "edited_by": row.edited_by}
    return {"kind": row.type, **data.decode(row.settings), **edited}


BOTS = ResourceService(tables.Bot, _shown, Bot)
_ONE = item_path(BOTS)
list_bots, get_bot, delete_bot = resource_routes(BOTS, __name__, delete_role="admin")


@put(_ONE, opt=needs("admin"), accepts=BotFields, returns=Bot)
async def save_bot(request: Request, slug: FromPath[str]) -> ApiResponse:
    """Create or replace a Bot. A credential that is left out is kept, unless `url` has changed."""
    read_only = Bot.__required_keys__ - {"kind"}
    given = (await request.fields(BotFields)).model_dump(exclude=set(read_only))
    await store.save_connection(request.here, tables.Bot, slug, given, validate)
    return respond(await BOTS.read(request.here, slug))


@post(_ONE + "/test", opt=needs("builder"), returns=Tested, status_code=200)
async def test_bot(request: Request, slug: FromPath[str]) -> ApiResponse:
    """Try a Bot's credentials. For Teams, that posts a test message."""
    works, message = await store.try_connection(request.here, tables.Bot, slug)
    return respond(Tested(ok=works, message=message))
