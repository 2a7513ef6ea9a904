"""A Solution's overview and a flow's analytics."""

from litestar import get
from litestar.params import FromPath, FromQuery

from headrace.engine.flows import drafts
from headrace.features.analytics.overview import overview
from headrace.features.analytics.report import flow_report
from headrace.web.api.flows import F
from headrace.web.api.solutions import S
from headrace.web.guard import needs
from headrace.web.request import Call
from headrace.web.responses import Answer, answer


@get(S + "/overview", opt=needs("viewer"))
async def get_overview(request: Call) -> Answer:
    """Count each flow's open runs and those of the last day, and say why runs are queued."""
    return answer(await overview(request.here))


@get(F + "/analytics", opt=needs("viewer"))
async def get_analytics(
    request: Call, flow: FromPath[str], period: FromQuery[str] = "24h"
) -> Answer:
    """Read what a flow's ended runs add up to over `1h`, `24h`, `7d`, `30d` or `90d`."""
    found = await drafts.get_flow(request.here, flow)
    return answer(await flow_report(request.here, found.id, period))
