"""Response schemas for endpoints and LaunchPads."""

from datetime import datetime
from typing import NotRequired

from typing_extensions import TypedDict

from headrace.base.columns import dump_row
from headrace.base.data import Json
from headrace.engine.flows.resources import ResourceService, ResourceShape
from headrace.features.gateway import endpoints, launchpads, tables
from headrace.features.gateway.definition import Definition
from headrace.tenants.scope import Scope


class Endpoint(Definition):
    slug: str
    url: str


def serialize_endpoint(scope: Scope, slug: str, definition: Definition) -> dict[str, Json]:
    url = endpoints.url_of(scope, slug, definition)
    return {"slug": slug, "url": url} | definition.model_dump()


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


def _serialize_launchpad(scope: Scope, row: tables.Launchpad) -> dict[str, Json]:
    url = row.identity and scope.platform.base_url + launchpads.page_path(scope, row.slug)
    own = dump_row(row, ("name", "description", "identity", "key_made_at"))
    return own | {"page_url": url}


class _Launchpads(ResourceService):
    async def read(self, scope: Scope, slug: str) -> dict[str, Json]:
        item, pads = await super().read(scope, slug), await launchpads.load_launchpads(scope, slug)
        return item | {"endpoints": [each for launchpad in pads for each in launchpad.endpoints]}

    async def list(
        self, scope: Scope, after: str = "", limit: int | None = None
    ) -> list[dict[str, Json]]:
        items = await super().list(scope, after, limit)
        by_slug = {each.slug: each.endpoints for each in await launchpads.load_launchpads(scope)}
        return [item | {"endpoints": by_slug.get(item["slug"], [])} for item in items]


LAUNCHPADS = _Launchpads(tables.Launchpad, _serialize_launchpad, Launchpad)
