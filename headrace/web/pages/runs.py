"""The Solution's overview, and the lists of runs of a Solution, a flow or an Agent."""

from urllib.parse import urlencode

from litestar import get
from litestar.response import Stream

from headrace.features.agents.schemas import agent_details
from headrace.features.analytics.overview import overview
from headrace.features.monitoring.run_filters import STATUSES, RunFilter
from headrace.features.monitoring.run_list import choices, flow_names, list_runs, searched
from headrace.web.html.rendering import FLOW, SOLUTION, Page, nav, render
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import Cursor
from headrace.web.pages.flows import flow_context
from headrace.web.shared.downloads import runs_csv
from headrace.web.shared.query_filters import RUN_FILTER, RunQuery

_PAGE_SIZE = 50
_RECENT = 6
_LISTS = [SOLUTION + "/runs", FLOW + "/runs", SOLUTION + "/agents/{slug:str}/runs"]


@get(
    _LISTS, opt=needs("viewer") | nav("Runs", "activity", "Monitoring", 10), dependencies=RUN_FILTER
)
async def run_list(request: Request, wanted: RunQuery, cursor: Cursor = "") -> Page:
    here, slug = request.here, request.path_params.get("flow")
    found, given = await list_runs(here, wanted, _PAGE_SIZE, cursor), wanted.given()
    template, header = "runs/of_solution.html", {}
    if slug:
        template, header = "runs/of_flow.html", await flow_context(request, slug)
    elif agent := request.path_params.get("slug"):
        template, header = "agents/runs.html", {"item": await agent_details(here, agent)}
    # Without a text, a short page stays live instead of searching on.
    unfinished = len(found.runs) < (_PAGE_SIZE if wanted.q else 1) and found.next
    return render(
        request,
        template,
        **header,
        runs=found.runs,
        names=None if header else await flow_names(here),
        wanted=wanted,
        choices=await choices(here, wanted.flow_id),
        statuses=STATUSES,
        newest=cursor and f"?{urlencode(given)}",
        older=found.next and f"?{urlencode(given | {'cursor': found.next})}",
        searched=unfinished and await searched(here, wanted, unfinished),
        page_size=_PAGE_SIZE,
        now=here.platform.clock.now(),
    )


@get([path + ".csv" for path in _LISTS], opt=needs("viewer"), dependencies=RUN_FILTER)
async def download_run_list(request: Request, wanted: RunQuery) -> Stream:
    return await runs_csv(request.here, wanted)


@get(SOLUTION, opt=needs("viewer") | nav("Overview", "layout-dashboard", order=10))
async def solution_overview(request: Request) -> Page:
    here, failed = request.here, RunFilter(status="error", since="24h", test="false")
    return render(
        request,
        "runs/overview.html",
        overview=await overview(here),
        names=await flow_names(here),
        failures=(await list_runs(here, failed, _RECENT)).runs,
        latest=(await list_runs(here, RunFilter(), _RECENT)).runs,
    )
