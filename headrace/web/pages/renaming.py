"""The page on which a resource is renamed, and its former names are released."""

from urllib.parse import quote

from litestar import get, post
from litestar.handlers import HTTPRouteHandler
from litestar.params import FromPath

from headrace.base.columns import Renamable, last_part
from headrace.engine.flows import renaming
from headrace.web.html.rendering import SOLUTION, Page, redirect, render
from headrace.web.http.request import Request, needs
from headrace.web.shared.renamable import KINDS, Kind


def _routes(kind: Kind) -> list[HTTPRouteHandler]:
    def address_of(request: Request, row: Renamable) -> str:
        return request.here.path + quote(kind.path_of(row))

    async def show(request: Request) -> Page:
        row = await request.here.read(kind.table, kind.slug_in(request))
        name, address = last_part(row.slug), address_of(request, row)
        return render(request, "resources/rename.html", row=row, name=name, address=address)

    async def rename(request: Request) -> Page:
        name = (await request.form_data())["new_slug"].strip()
        row = await renaming.rename(request.here, kind.table, kind.slug_in(request), name)
        return redirect(request, f"{address_of(request, row)}/rename", "Renamed.")

    async def release(request: Request, former: FromPath[str]) -> Page:
        row = await renaming.release_name(request.here, kind.table, kind.slug_in(request), former)
        return redirect(request, f"{address_of(request, row)}/rename", f"'{former}' is free.")

    show.__name__, rename.__name__ = f"{kind.noun}_names", f"rename_{kind.noun}"
    release.__name__ = f"release_{kind.noun}_name"
    path, opt = SOLUTION + kind.path, needs(kind.role)
    return [
        get(path + "/rename", opt=opt)(show),
        post(path + "/rename", opt=opt)(rename),
        post(path + "/former-slugs/{former:str}/delete", opt=opt)(release),
    ]


ROUTES = [route for kind in KINDS for route in _routes(kind)]
