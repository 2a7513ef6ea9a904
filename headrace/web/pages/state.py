"""The values that State steps keep."""

from urllib.parse import urlencode

from litestar import get, post

from headrace.base import data
from headrace.engine.declarations.field_errors import validate
from headrace.engine.flows.drafts import list_flows
from headrace.features.administration import editables
from headrace.features.state import store
from headrace.features.state.schemas import StateFields
from headrace.web.html.rendering import SOLUTION, Page, nav, redirect, render
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import Cursor
from headrace.web.middleware.preconditions import edits
from headrace.web.shared.query_filters import ForTests, Key, KeySearch, StateFlow

_STATE = SOLUTION + "/state"
_PAGE_SIZE = 50


def _query(flow: str, test: bool) -> str:
    return "?" + urlencode({"flow": flow, "test": data.to_text(test)})


@get(_STATE, opt=needs("viewer") | nav("State", "save", "Resources", 80))
async def state_list(
    request: Request,
    flow: StateFlow = "",
    test: ForTests = False,
    q: KeySearch = "",
    cursor: Cursor = "",
) -> Page:
    here = request.here
    used = await store.namespaces_in_use(here.db, here.solution.id)
    if used and not request.query_params:
        flow, test = used[0]["slug"] or "", used[0]["test"]
    counts = {row["slug"] or "": row["count"] for row in used if row["test"] == test}
    names = {"": "Shared by all flows"} | {each.slug: each.name for each in await list_flows(here)}
    found = await store.list_values(here, flow, test, cursor, q, _PAGE_SIZE + 1)
    return render(
        request,
        "state/list.html",
        rows=found[:_PAGE_SIZE],
        more=len(found) > _PAGE_SIZE,
        owners=[(slug, f"{name} ({counts.get(slug, 0):,})") for slug, name in names.items()],
        owner=names.get(flow),
        chosen={"flow": flow, "test": test, "q": q},
        query=_query(flow, test),
    )


@post(_STATE, opt=needs("builder") | edits(editables.STATE_VALUE))
async def save_state_value(request: Request, flow: StateFlow = "", test: ForTests = False) -> Page:
    posted, here = await request.form_data(), request.here
    value = data.parse(posted["value"], "The value")
    key = validate(StateFields, {"key": posted["key"], "value": value}).key
    await store.set_value(here, flow, test, key, value, new=bool(posted["new"]))
    return redirect(request, f"{here.path}/state{_query(flow, test)}", "Saved.")


@post(_STATE + "/delete", opt=needs("builder") | edits(editables.STATE_VALUE))
async def remove_state_value(
    request: Request, key: Key, flow: StateFlow = "", test: ForTests = False
) -> Page:
    await store.delete_value(request.here, flow, test, key)
    return redirect(request, f"{request.here.path}/state{_query(flow, test)}", "Deleted.")
