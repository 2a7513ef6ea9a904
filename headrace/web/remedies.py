"""A draft's problems as the pages show them: one about a missing resource says where to make it."""

from dataclasses import asdict
from urllib.parse import urlencode

from headrace.base.data import Json
from headrace.base.names import plural_path
from headrace.base.problems import MissingResource
from headrace.engine.flows.links import check_within
from headrace.tenants.scope import Scope

_DIALOGS = {"file store": "store", "notification group": "group"}
"""A list's dialog has the id `new-` and the kind, or else this."""


async def problems_of(scope: Scope, slug: str, raw: dict[str, Json]) -> list[dict[str, Json]]:
    async with scope.transaction() as tx:
        problems = await check_within(scope, tx, slug, raw)
    return [
        asdict(each) | {"create": _creation_link(scope, each)}
        if isinstance(each, MissingResource)
        else asdict(each)
        for each in problems
    ]


def _creation_link(scope: Scope, missing: MissingResource) -> dict[str, Json]:
    kind, name, types = missing.kind, missing.name, missing.types
    path = {"secret": "variables", "saved query": "fact-bases"}.get(kind) or plural_path(kind)
    query = {"new": _DIALOGS.get(kind, kind.replace(" ", "-")), "name": name}
    if len(types) == 1 and kind == "connection" and scope.can("admin"):
        path, query = f"{path}/new/kind/{types[0]}", {"name": name}
    return {"label": f"Create {name or 'one'}", "href": f"{scope.path}/{path}?{urlencode(query)}"}
