"""LaunchPads."""

from datetime import datetime
from typing import NotRequired

from litestar import post, put
from litestar.params import FromPath
from typing_extensions import TypedDict

from headrace.base.columns import dump_row
from headrace.base.data import Json
from headrace.features.gateway import launchpads, tables
from headrace.features.gateway.launchpads import LaunchpadFields
from headrace.tenants.scope import Scope
from headrace.web.guard import needs
from headrace.web.request import Call
from headrace.web.resources import ResourceApi, ResourceShape
from headrace.web.responses import Answer, answer


class Launchpad(ResourceShape):
    """Only the call that creates it gives its `key`."""

    name: str
    description: str
    identity: str | None
    endpoints: list[str]
    page_url: str | None
    key_made_at: datetime
    key: NotRequired[str]


class LaunchpadKey(TypedDict):
    key: str


def _shown(scope: Scope, row: tables.Launchpad) -> dict[str, Json]:
    url = row.identity and scope.platform.base_url + launchpads.page_path(scope, row.slug)
    own = dump_row(row, ("name", "description", "identity", "key_made_at"))
    return own | {"page_url": url}


class _Launchpads(ResourceApi):
    async def read(self, scope: Scope, slug: str) -> dict[str, Json]:
        item, pads = await super().read(scope, slug), await launchpads.pads_of(scope, slug)
        return item | {"endpoints": [each for pad in pads for each in pad.endpoints]}

    async def list(
        self, scope: Scope, after: str = "", limit: int | None = None
    ) -> list[dict[str, Json]]:
        items = await super().list(scope, after, limit)
        sets = {pad.slug: pad.endpoints for pad in await launchpads.pads_of(scope)}
        return [item | {"endpoints": sets.get(item["slug"], [])} for item in items]


LAUNCHPADS = _Launchpads(tables.Launchpad, _shown, Launchpad, deletes="builder")
list_launchpads, get_launchpad, delete_launchpad = LAUNCHPADS.routes()


@put(LAUNCHPADS.one, opt=needs("builder"), takes=LaunchpadFields, gives=Launchpad)
async def save_launchpad(request: Call, slug: FromPath[str]) -> Answer:
    """Create or replace a LaunchPad. A new one's key is in this answer, and never shown again."""
    key = await launchpads.save_launchpad(request.here, slug, await request.fields(LaunchpadFields))
    return answer(await LAUNCHPADS.read(request.here, slug) | ({"key": key} if key else {}))


@post(LAUNCHPADS.one + "/rotate", opt=needs("builder"), gives=LaunchpadKey, status_code=200)
async def rotate_launchpad_key(request: Call, slug: FromPath[str]) -> Answer:
    """Replace a LaunchPad's key. The old one is refused at once."""
    return answer(LaunchpadKey(key=await launchpads.rotate_key(request.here, slug)))
