"""The API routes that every kind of resource has. Its pages use templates/resources/."""

from collections.abc import Awaitable, Callable
from typing import Any

from litestar import delete, get
from litestar.handlers import HTTPRouteHandler
from litestar.params import FromPath
from typing_extensions import TypedDict

from headrace.base.data import Json
from headrace.base.names import plural_path
from headrace.engine.flows.resources import Used, UsedBy, deleting, get_resource, list_resources
from headrace.tenants.scope import R, Role, Scope
from headrace.web.api.solutions import S
from headrace.web.guard import needs
from headrace.web.request import Call
from headrace.web.responses import Answer, Cursor, Limit, Page, answer, page


class ResourceShape(TypedDict):
    slug: str
    used_by: list[UsedBy]


class ResourceApi:
    """`lister, reader, deleter = (API := ResourceApi(...)).routes()` in a module of web/api."""

    def __init__(
        self,
        table: type[R],
        shown: Callable[[Scope, R], dict[str, Json]],
        gives: Any,
        deletes: Role,
        remove: Callable[[Scope, str], Awaitable[None]] | None = None,
    ) -> None:
        """`shown` gives what is particular to the kind. `remove` is for a kind that has more to
        clear away than its row: it uses `deleting`."""
        self._table, self._shown, self._gives = table, shown, gives
        self._deletes, self._remove = deletes, remove
        self.all = f"{S}/{plural_path(table.kind())}"
        self.one = self.all + "/{slug:str}"

    def _shape(self, scope: Scope, used: Used[Any]) -> dict[str, Json]:
        return {"slug": used[0].slug, **self._shown(scope, used[0]), "used_by": used[1]}

    async def read(self, scope: Scope, slug: str) -> dict[str, Json]:
        return self._shape(scope, await get_resource(scope, self._table, slug))

    async def list(
        self, scope: Scope, after: str = "", limit: int | None = None
    ) -> list[dict[str, Json]]:
        found = await list_resources(scope, self._table, after, limit)
        return [self._shape(scope, used) for used in found]

    async def delete(self, scope: Scope, slug: str) -> None:
        if self._remove:
            return await self._remove(scope, slug)
        async with deleting(scope, self._table, slug):
            return None

    def routes(self) -> tuple[HTTPRouteHandler, HTTPRouteHandler, HTTPRouteHandler]:
        async def lister(request: Call, cursor: Cursor = "", limit: Limit = 100) -> Answer:
            found = await self.list(request.here, cursor, limit + 1)
            return page(found, limit, dict, lambda item: item["slug"])

        async def reader(request: Call, slug: FromPath[str]) -> Answer:
            return answer(await self.read(request.here, slug))

        async def deleter(request: Call, slug: FromPath[str]) -> None:
            await self.delete(request.here, slug)

        one, many = self._table.kind(), plural_path(self._table.kind()).replace("-", " ")
        for handler, name, told in (
            (lister, f"list {many}", f"List the {many.title()}, each with what uses it."),
            (reader, f"get {one}", f"Read one {one.title()}, with what uses it."),
            (deleter, f"delete {one}", f"Delete one {one.title()}. Refused while it is in use."),
        ):
            handler.__name__, handler.__doc__ = name.replace(" ", "_"), told
            handler.__module__ = self._shown.__module__
        gives: Any = self._gives
        return (
            get(self.all, opt=needs("viewer"), gives=Page[gives])(lister),
            get(self.one, opt=needs("viewer"), gives=gives)(reader),
            delete(self.one, opt=needs(self._deletes))(deleter),
        )
