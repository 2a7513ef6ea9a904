"""Usage, a Solution's overview and a flow's analytics."""

from litestar import get
from litestar.params import FromPath, FromQuery

from headrace.engine.flows import drafts
from headrace.features.analytics.overview import overview
from headrace.features.analytics.report import flow_report
from headrace.features.usage.report import UsageReport
from headrace.web.api.routing import FLOW, SOLUTION
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, respond
from headrace.web.shared.downloads import usage_csv
from headrace.web.shared.query_filters import USAGE_REPORT, RequestedUsage


@get(SOLUTION + "/usage", opt=needs("viewer"), dependencies=USAGE_REPORT, returns=UsageReport)
async def get_usage(report: RequestedUsage) -> ApiResponse:
    """Add up runs, steps, AI tokens and cost, by default for the last 30 days."""
    return respond(report.public())


@get(SOLUTION + "/usage.csv", opt=needs("viewer"), dependencies=USAGE_REPORT, returns_as="text/csv")
async def get_usage_csv(report: RequestedUsage) -> ApiResponse:
    """Download usage, with a line for each day and flow."""
    return usage_csv(report)


@get(SOLUTION + "/overview", opt=needs("viewer"), tags=["Monitoring"])
async def get_overview(request: Request) -> ApiResponse:
    """Count each flow's open runs and those of the last day, and say why runs are queued."""
    return respond(await overview(request.here))


@get(FLOW + "/analytics", opt=needs("viewer"), tags=["Monitoring"])
async def get_analytics(
    request: Request, flow: FromPath[str], period: FromQuery[str] = "24h"
) -> ApiResponse:
    """Read what a flow's ended runs add up to over `1h`, `24h`, `7d`, `30d` or `90d`."""
    found = await drafts.get_flow(request.here, flow)
    return respond(await flow_report(request.here, found.id, period))
