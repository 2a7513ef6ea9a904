"""A Solution's overview and a flow's analytics."""

from litestar import get
from litestar.params import FromPath, FromQuery

from headrace.engine.flows import drafts
from headrace.features.analytics.overview import overview
from headrace.features.analytics.report import flow_report
from headrace.web.api.routing import FLOW, SOLUTION
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, respond


@get(SOLUTION + "/overview", opt=needs("viewer"))
async def get_overview(request: Request) -> ApiResponse:
    """Count each flow's open runs and those of the last day, and say why runs are queued."""
    return respond(await overview(request.here))


@get(FLOW + "/analytics", opt=needs("viewer"))
async def get_analytics(
    request: Request, flow: FromPath[str], period: FromQuery[str] = "24h"
) -> ApiResponse:
    """Read what a flow's ended runs add up to over `1h`, `24h`, `7d`, `30d` or `90d`."""
    found = await drafts.get_flow(request.here, flow)
    return respond(await flow_report(request.here, found.id, period))
