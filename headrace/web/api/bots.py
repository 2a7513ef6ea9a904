"""Bots."""

from litestar import post, put
from litestar.params import FromPath

from headrace.features.administration import editables
from headrace.features.administration.connection_schemas import (
    BOTS,
    Bot,
    BotFields,
    TestResult,
    save_connection,
)
from headrace.tenants.connections import store, tables
from headrace.web.api.routing import item_path, resource_routes
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, respond
from headrace.web.middleware.preconditions import edits

_ONE = item_path(BOTS)
ROUTES = resource_routes(BOTS, __name__, delete_role="admin")


@put(_ONE, opt=needs("admin") | edits(editables.BOT), accepts=BotFields, returns=Bot)
async def save_bot(request: Request, slug: FromPath[str]) -> ApiResponse:
    """Create or replace a Bot. A credential that is left out is kept, unless `url` has changed."""
    read_only = Bot.__annotations__.keys() - {"kind"}
    given = (await request.fields(BotFields)).model_dump(exclude=set(read_only))
    await save_connection(request.here, tables.Bot, slug, given)
    return respond(await BOTS.read(request.here, slug))


@post(_ONE + "/test", opt=needs("builder"), returns=TestResult, status_code=200)
async def test_bot(request: Request, slug: FromPath[str]) -> ApiResponse:
    """Try a Bot's credentials. For Teams, that posts a test message."""
    works, message = await store.try_connection(request.here, tables.Bot, slug)
    return respond(TestResult(ok=works, message=message))
