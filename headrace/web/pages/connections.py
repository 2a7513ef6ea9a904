"""Connections: the list, and a form made from each kind's declaration."""

from typing import Annotated

from litestar import get, post
from litestar.params import FromPath, FromQuery, QueryParameter

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Invalid
from headrace.engine.declarations.field_errors import validate
from headrace.tenants import access
from headrace.tenants.connections import consent, store, tables
from headrace.web.api.connections import CONNECTIONS
from headrace.web.html.navigation import SOLUTION, nav
from headrace.web.html.rendering import Page, redirect, render
from headrace.web.http.guard import needs
from headrace.web.http.request import Request

_ALL = SOLUTION + "/connections"
_NEW = _ALL + "/new/kind/{kind:str}"
_ONE = _ALL + "/{slug:str}"


@get(_ALL, opt=needs("viewer") | nav("Connections", "plug", "Resources", 20))
async def connection_list(request: Request) -> Page:
    items = await CONNECTIONS.list(request.here)
    return render(
        request, "connections/list.html", items=items, kinds=store.kinds_of(tables.Connection)
    )


def _form(request: Request, kind: str, item: dict[str, Json] | None) -> Page:
    model = store.kind_named(tables.Connection, kind)
    value = {key: each for key, each in (item or {}).items() if key in model.model_fields}
    callback = request.here.platform.base_url + consent.CALLBACK
    return render(
        request, "connections/form.html", kind=model, item=item, value=value, callback=callback
    )


async def _save(request: Request, slug: str | None, kind: str) -> Page:
    typed = await request.form_data()
    given, name = data.parse(typed["settings"], "The form"), slug or typed["slug"].strip()
    if type(given) is not dict:
        raise Invalid(f"The form must be an object, not {data.describe(given)}.")
    await store.save_connection(
        request.here, tables.Connection, name, given | {"kind": kind}, validate, new=not slug
    )
    return redirect(request, f"{request.here.path}/connections/{name}", "Saved.")


@get(_NEW, opt=needs("admin"))
async def new_connection(request: Request, kind: FromPath[str]) -> Page:
    return _form(request, kind, None)


@post(_NEW, opt=needs("admin"))
async def create_connection(request: Request, kind: FromPath[str]) -> Page:
    return await _save(request, None, kind)


@get(_ONE, opt=needs("viewer"))
async def connection_page(request: Request, slug: FromPath[str]) -> Page:
    item = await CONNECTIONS.read(request.here, slug)
    return _form(request, item["kind"], item)


@post(_ONE, opt=needs("admin"))
async def change_connection(request: Request, slug: FromPath[str]) -> Page:
    return await _save(request, slug, (await CONNECTIONS.read(request.here, slug))["kind"])


@post(_ONE + "/test", opt=needs("builder"), status_code=200)
async def try_connection(request: Request, slug: FromPath[str]) -> Page:
    works, message = await store.try_connection(request.here, tables.Connection, slug)
    return render(request, "connections/tested.html", works=works, message=message)


@post(_ONE + "/delete", opt=needs("admin"))
async def remove_connection(request: Request, slug: FromPath[str]) -> Page:
    await CONNECTIONS.delete(request.here, slug)
    return redirect(request, f"{request.here.path}/connections", "Deleted.")


@post(_ONE + "/connect", opt=needs("admin"))
async def ask_consent(request: Request, slug: FromPath[str]) -> Page:
    return redirect(request, await consent.consent_url(request.here, slug))


@get(consent.CALLBACK, opt=needs("person"))
async def consent_given(
    request: Request,
    sealed: Annotated[str, QueryParameter(name="state")] = "",
    code: FromQuery[str] = "",
    error: FromQuery[str] = "",
) -> Page:
    platform = request.engine.platform
    noted = consent.read_state(platform, sealed, request.person.id)
    tenant, solution, slug = noted["consent"]
    member = await access.member_scope(platform, request.person, tenant)
    request.here = await access.enter_solution(member, solution)
    request.here.require("admin")
    if not code:
        raise Invalid(f"The provider gave no consent ({error[:100] or 'no code'}).", "no_consent")
    await consent.complete_consent(request.here, noted, code)
    return redirect(request, f"{request.here.path}/connections/{slug}", "Connected.")
