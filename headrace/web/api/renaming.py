"""Renaming resources."""

from litestar import delete, post
from litestar.handlers import HTTPRouteHandler
from litestar.params import FromPath
from typing_extensions import TypedDict

from headrace.base.columns import last_part
from headrace.engine.declarations.fields import Config
from headrace.engine.flows import renaming
from headrace.web.api.routing import SOLUTION
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, respond
from headrace.web.shared.renamable import KINDS, Kind


class NewName(Config):
    new_slug: str


class Names(TypedDict):
    slug: str
    former_slugs: list[str]


def _routes(kind: Kind) -> list[HTTPRouteHandler]:
    async def rename(request: Request) -> ApiResponse:
        """Give it a new slug. It goes on answering to the former ones."""
        name = (await request.fields(NewName)).new_slug
        row = await renaming.rename(request.here, kind.table, kind.slug_in(request), name)
        return respond(Names(slug=last_part(row.slug), former_slugs=row.former_names))

    async def release(request: Request, former: FromPath[str]) -> None:
        """Make it stop answering to a former slug."""
        await renaming.release_name(request.here, kind.table, kind.slug_in(request), former)

    rename.__name__, release.__name__ = f"rename_{kind.noun}", f"release_{kind.noun}_name"
    path, opt = SOLUTION + kind.path, needs(kind.role)
    return [
        post(path + "/rename", opt=opt, accepts=NewName, returns=Names, status_code=200)(rename),
        delete(path + "/former-slugs/{former:str}", opt=opt)(release),
    ]


ROUTES = [route for kind in KINDS for route in _routes(kind)]
