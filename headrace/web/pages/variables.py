"""Variables, and the member's personal secrets below them."""

from collections.abc import Mapping
from typing import get_args

from litestar import get, post
from litestar.params import FromPath

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Refusal
from headrace.engine.declarations.field_errors import validate
from headrace.features.administration import editables
from headrace.features.administration.variable_schemas import VARIABLES, save_variable
from headrace.tenants.variables import store
from headrace.web.html.rendering import SOLUTION, Page, nav, redirect, render
from headrace.web.http.request import Request, needs
from headrace.web.middleware.preconditions import edits

_ALL = SOLUTION + "/variables"
_ONE = _ALL + "/{slug:str}"
_PERSONAL = SOLUTION + "/personal-secrets"
_TYPES = get_args(store.Type)


def _back(request: Request, toast: str) -> Page:
    return redirect(request, f"{request.here.path}/variables", toast)


@get(_ALL, opt=needs("viewer") | nav("Variables", "variable", "Resources", 10))
async def variable_list(request: Request) -> Page:
    revisions = await editables.VARIABLE.read_revisions(request.here.db, request.here.solution.id)
    items, own = await VARIABLES.list(request.here), await store.list_personal(request.here)
    return render(
        request, "variables/list.html", items=items, revisions=revisions, own=own, types=_TYPES
    )


def _hosts(posted: Mapping[str, str]) -> list[str]:
    return posted["hosts"].replace(",", " ").split()


def _value(text: str, kind: str) -> Json:
    """What is not JSON stays text, which any type but `text` and `any` then refuses."""
    if not text or kind == "text":
        return text or None
    try:
        return data.parse(text, "The value")
    except Refusal:
        if kind in ("list", "object"):
            raise
        return text


async def _save(request: Request, slug: str | None) -> Page:
    posted = await request.form_data()
    secret, text = bool(posted["secret"]), posted["value"].replace("\r\n", "\n")
    kind = "text" if secret else posted["type"]
    given: dict[str, Json] = {"type": kind, "secret": secret, "hosts": _hosts(posted)}
    given |= {"required": bool(posted["required"]), "description": posted["description"]}
    if text or not secret:
        given["value"] = _value(text, kind)
    fields = validate(store.VariableFields, given)
    await save_variable(request.here, slug or posted["name"].strip(), fields, new=not slug)
    return _back(request, "Saved.")


@post(_ALL, opt=needs("builder"))
async def create_variable(request: Request) -> Page:
    return await _save(request, None)


@get(_ONE, opt=needs("viewer") | edits(editables.VARIABLE))
async def variable_page(request: Request, slug: FromPath[str]) -> Page:
    item = await VARIABLES.read(request.here, slug)
    return render(request, "variables/one.html", item=item, types=_TYPES)


@post(_ONE, opt=needs("builder") | edits(editables.VARIABLE))
async def change_variable(request: Request, slug: FromPath[str]) -> Page:
    return await _save(request, slug)


@post(_ONE + "/delete", opt=needs("builder") | edits(editables.VARIABLE))
async def remove_variable(request: Request, slug: FromPath[str]) -> Page:
    await VARIABLES.delete(request.here, slug)
    return _back(request, "Deleted.")


@post(_PERSONAL, opt=needs("operator"))
async def add_personal_secret(request: Request) -> Page:
    posted = await request.form_data()
    fields = validate(store.PersonalFields, {"value": posted["value"], "hosts": _hosts(posted)})
    await store.save_personal(request.here, posted["name"].strip(), fields)
    return _back(request, "Saved.")


@post(_PERSONAL + "/{name:str}/delete", opt=needs("operator") | edits(editables.PERSONAL_SECRET))
async def remove_personal_secret(request: Request, name: FromPath[str]) -> Page:
    await store.delete_personal(request.here, name)
    return _back(request, "Deleted.")
