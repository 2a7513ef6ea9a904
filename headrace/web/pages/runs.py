"""Lists of runs: the Solution's, and a flow's Runs tab."""

from urllib.parse import urlencode

from litestar import get

from headrace.base.names import time_of
from headrace.engine.runs import listing
from headrace.web.answers import Cursor
from headrace.web.api.agents import standing
from headrace.web.guard import needs
from headrace.web.navigation import FLOW, SOLUTION, nav
from headrace.web.pages.flow_frame import flow_context
from headrace.web.rendering import Page, render
from headrace.web.request import Call
from headrace.web.run_filter import FILTER, Wanted

_PAGE = 50


@get(
    [SOLUTION + "/runs", FLOW + "/runs", SOLUTION + "/agents/{slug:str}/runs"],
    opt=needs("viewer") | nav("Runs", "activity", "Monitoring", 10),
    dependencies=FILTER,
)
async def run_list(request: Call, wanted: Wanted, cursor: Cursor = "") -> Page:
    here, slug = request.here, request.path_params.get("flow")
    found, given = await listing.list_runs(here, wanted, _PAGE, cursor), wanted.given()
    template, frame = "runs/of_solution.html", {}
    if slug:
        template, frame = "runs/of_flow.html", await flow_context(request, slug)
    elif agent := request.path_params.get("slug"):
        template, frame = "agents/runs.html", {"item": await standing(here, agent)}
    return render(
        request,
        template,
        **frame,
        runs=found.runs,
        names=None if frame else await listing.flow_names(here),
        wanted=wanted,
        choices=await listing.choices(here, wanted.flow_id),
        statuses=listing.STATUSES,
        newest=cursor and f"?{urlencode(given)}",
        older=found.next and f"?{urlencode(given | {'cursor': found.next})}",
        searched_to=len(found.runs) < _PAGE and found.next and time_of(found.next),
        now=here.platform.clock.now(),
    )
