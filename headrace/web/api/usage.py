"""Usage."""

from litestar import get

from headrace.features.usage.schemas import UsageReport
from headrace.web.api.routing import SOLUTION
from headrace.web.http.request import needs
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
