"""Bots."""

from datetime import datetime

from litestar import post, put
from litestar.params import FromPath
from pydantic import BaseModel, ConfigDict

from headrace.base import data
from headrace.base.data import Json
from headrace.base.times import to_datetime
from headrace.tenants.connections import store, tables
from headrace.tenants.scope import Scope
from headrace.web.api.connections import Tested
from headrace.web.guard import needs
from headrace.web.request import Call, checked
from headrace.web.resources import ResourceApi, ResourceShape
from headrace.web.responses import Answer, answer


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


BOTS = ResourceApi(tables.Bot, _shown, Bot, deletes="admin")
list_bots, get_bot, delete_bot = BOTS.routes()


@put(BOTS.one, opt=needs("admin"), takes=BotFields, gives=Bot)
async def save_bot(request: Call, slug: FromPath[str]) -> Answer:
    """Create or replace a Bot. A credential that is left out is kept, unless `url` has changed."""
    read_only = Bot.__required_keys__ - {"kind"}
    given = (await request.fields(BotFields)).model_dump(exclude=set(read_only))
    await store.save_connection(request.here, tables.Bot, slug, given, checked)
    return answer(await BOTS.read(request.here, slug))


@post(BOTS.one + "/test", opt=needs("builder"), gives=Tested, status_code=200)
async def test_bot(request: Call, slug: FromPath[str]) -> Answer:
    """Try a Bot's credentials. For Teams, that posts a test message."""
    works, message = await store.try_connection(request.here, tables.Bot, slug)
    return answer(Tested(ok=works, message=message))
