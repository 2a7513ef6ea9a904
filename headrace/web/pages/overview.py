"""The Solution's overview: what is running, queued, waiting and failing."""

from litestar import get

from headrace.features.analytics.overview import overview
from headrace.features.monitoring import run_list
from headrace.features.monitoring.run_list import RunFilter
from headrace.web.html.navigation import SOLUTION, nav
from headrace.web.html.rendering import Page, render
from headrace.web.http.guard import needs
from headrace.web.http.request import Request

_RECENT = 6


@get(SOLUTION, opt=needs("viewer") | nav("Overview", "layout-dashboard", order=10))
async def solution_overview(request: Request) -> Page:
    here = request.here
    return render(
        request,
        "runs/overview.html",
        overview=await overview(here),
        names=await run_list.flow_names(here),
        failures=(
            await run_list.list_runs(
                here, RunFilter(status="error", since="24h", test="false"), _RECENT
            )
        ).runs,
        latest=(await run_list.list_runs(here, RunFilter(), _RECENT)).runs,
    )
