"""The Usage page."""

from datetime import timedelta

from litestar import get

from headrace.base.data import Json
from headrace.base.times import to_datetime
from headrace.engine.flows.resources import list_resources
from headrace.features.agents.store import ai_connections
from headrace.features.gateway.tables import Launchpad
from headrace.features.monitoring.run_list import flow_names
from headrace.features.usage.metering import BUILDER, DAY
from headrace.web.html.navigation import SOLUTION, nav
from headrace.web.html.rendering import Page, render
from headrace.web.http.guard import needs
from headrace.web.http.request import Request
from headrace.web.http.responses import ApiResponse
from headrace.web.shared.downloads import usage_csv
from headrace.web.shared.query_filters import USAGE_REPORT, RequestedUsage


def _bucket(day: dict[str, Json]) -> dict[str, Json]:
    return {
        "start": day["day"],
        "runs": {"amount": day["runs"]},
        "steps": {"amount": day["steps"]},
        "tokens": {"amount": day["input_tokens"], "more": day["output_tokens"]},
        "cost": {"amount": day["known_cost"]},
    }


@get(
    SOLUTION + "/usage",
    opt=needs("viewer") | nav("Usage", "chart-column", "Manage", 10),
    dependencies=USAGE_REPORT,
)
async def usage_page(request: Request, report: RequestedUsage) -> Page:
    here, usage = request.here, report.public()
    today = to_datetime(here.platform.clock.now()).date()
    month = today.replace(day=1)
    periods = {f"{days} days": (today - timedelta(days - 1), today) for days in (7, 30, 90)}
    periods["This month"] = month, today
    periods["Last month"] = (month - timedelta(1)).replace(day=1), month - timedelta(1)
    return render(
        request,
        "usage/usage.html",
        usage=usage,
        charts={"series": [*map(_bucket, usage["days"])], "width": DAY},
        periods=periods,
        launchpads=[each for each, _ in await list_resources(here, Launchpad)],
        launchpad=request.query_params.get("launchpad", ""),
        names=await flow_names(here),
        builder=BUILDER.subject,
        connections=await ai_connections(here),
    )


@get(SOLUTION + "/usage.csv", opt=needs("viewer"), dependencies=USAGE_REPORT)
async def usage_file(report: RequestedUsage) -> ApiResponse:
    return usage_csv(report)
