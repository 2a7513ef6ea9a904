"""The values that State steps keep."""

from urllib.parse import urlencode

from litestar import get, post

from headrace.base import data
from headrace.engine.flows.drafts import list_flows
from headrace.features.state import editing
from headrace.features.state.store import spaces_in_use
from headrace.web.api.state import Key, OfFlow, OfTests, Search, StateFields
from headrace.web.guard import needs
from headrace.web.navigation import SOLUTION, nav
from headrace.web.rendering import Page, redirect, render
from headrace.web.request import Call, checked
from headrace.web.responses import Cursor

_STATE = SOLUTION + "/state"
_PAGE = 50


def _query(flow: str, test: bool) -> str:
    return "?" + urlencode({"flow": flow, "test": data.to_text(test)})


@get(_STATE, opt=needs("viewer") | nav("State", "save", "Resources", 80))
async def state_list(
    request: Call, flow: OfFlow = "", test: OfTests = False, q: Search = "", cursor: Cursor = ""
) -> Page:
    here = request.here
    used = await spaces_in_use(here.db, here.solution.id)
    if used and not request.query_params:
        flow, test = used[0]["slug"] or "", used[0]["test"]
    counts = {row["slug"] or "": row["count"] for row in used if row["test"] == test}
    names = {"": "Shared by all flows"} | {each.slug: each.name for each in await list_flows(here)}
    found = await editing.list_values(here, flow, test, cursor, q, _PAGE + 1)
    return render(
        request,
        "state/list.html",
        rows=found[:_PAGE],
        more=len(found) > _PAGE,
        owners=[(slug, f"{name} ({counts.get(slug, 0):,})") for slug, name in names.items()],
        owner=names.get(flow),
        chosen={"flow": flow, "test": test, "q": q},
        query=_query(flow, test),
    )


@post(_STATE, opt=needs("builder"))
async def save_state_value(request: Call, flow: OfFlow = "", test: OfTests = False) -> Page:
    typed, here = await request.typed(), request.here
    value = data.parse(typed["value"], "The value")
    key = checked(StateFields, {"key": typed["key"], "value": value}).key
    await editing.set_value(here, flow, test, key, value, new=bool(typed["new"]))
    return redirect(request, f"{here.path}/state{_query(flow, test)}", "Saved.")


@post(_STATE + "/delete", opt=needs("builder"))
async def remove_state_value(
    request: Call, key: Key, flow: OfFlow = "", test: OfTests = False
) -> Page:
    await editing.delete_value(request.here, flow, test, key)
    return redirect(request, f"{request.here.path}/state{_query(flow, test)}", "Deleted.")
