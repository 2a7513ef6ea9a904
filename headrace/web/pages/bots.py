"""Bots: the list, and a form made from each service's declaration."""

from litestar import get, post
from litestar.params import FromPath

from headrace.base import data
from headrace.base.data import Json
from headrace.engine.declarations.field_errors import validate
from headrace.engine.flows.catalogue import object_or_empty
from headrace.tenants.connections import store, tables
from headrace.web.api.bots import BOTS
from headrace.web.html.navigation import SOLUTION, nav
from headrace.web.html.rendering import Page, redirect, render
from headrace.web.http.guard import needs
from headrace.web.http.request import Request

_ALL = SOLUTION + "/bots"
_NEW = _ALL + "/new/kind/{kind:str}"
_ONE = _ALL + "/{slug:str}"


@get(_ALL, opt=needs("viewer") | nav("Bots", "bot-message-square", "Resources", 60))
async def bot_list(request: Request) -> Page:
    return render(
        request,
        "bots/list.html",
        items=await BOTS.list(request.here),
        kinds=store.kinds_of(tables.Bot),
    )


def _form(request: Request, kind: str, item: dict[str, Json] | None) -> Page:
    model = store.kind_named(tables.Bot, kind)
    value = {key: each for key, each in (item or {}).items() if key in model.model_fields}
    return render(request, "bots/form.html", kind=model, item=item, value=value)


async def _save(request: Request, slug: str | None, kind: str) -> Page:
    typed = await request.form_data()
    given = object_or_empty(data.parse(typed["settings"], "The form")) | {"kind": kind}
    name = slug or typed["slug"].strip()
    await store.save_connection(request.here, tables.Bot, name, given, validate, new=not slug)
    return redirect(request, f"{request.here.path}/bots/{name}", "Saved.")


@get(_NEW, opt=needs("admin"))
async def new_bot(request: Request, kind: FromPath[str]) -> Page:
    return _form(request, kind, None)


@post(_NEW, opt=needs("admin"))
async def create_bot(request: Request, kind: FromPath[str]) -> Page:
    return await _save(request, None, kind)


@get(_ONE, opt=needs("viewer"))
async def bot_page(request: Request, slug: FromPath[str]) -> Page:
    item = await BOTS.read(request.here, slug)
    return _form(request, item["kind"], item)


@post(_ONE, opt=needs("admin"))
async def change_bot(request: Request, slug: FromPath[str]) -> Page:
    return await _save(request, slug, (await BOTS.read(request.here, slug))["kind"])


@post(_ONE + "/test", opt=needs("builder"), status_code=200)
async def try_bot(request: Request, slug: FromPath[str]) -> Page:
    works, message = await store.try_connection(request.here, tables.Bot, slug)
    return render(request, "connections/tested.html", works=works, message=message)


@post(_ONE + "/delete", opt=needs("admin"))
async def remove_bot(request: Request, slug: FromPath[str]) -> Page:
    await BOTS.delete(request.here, slug)
    return redirect(request, f"{request.here.path}/bots", "Deleted.")
