"""A flow's Analytics tab."""

from litestar import get
from litestar.params import FromPath, FromQuery

from headrace.base.data import Json
from headrace.base.times import iso, spoken
from headrace.features.analytics.report import PERIODS, flow_report
from headrace.features.analytics.roll_ups import DAY
from headrace.features.editor.copies import readable
from headrace.features.retention.pruner import days_of
from headrace.features.usage.report import usage_report
from headrace.web.html.filters import percent
from headrace.web.html.navigation import FLOW
from headrace.web.html.rendering import Page, render
from headrace.web.http.guard import needs
from headrace.web.http.request import Request
from headrace.web.pages.flow_frame import flow_context

_SLOWEST = 3


def _marks(steps: list[dict[str, Json]]) -> dict[str, Json]:
    """Every step's mean time. Those that fail and the slowest stand out."""
    marks = {}
    for rank, step in enumerate(steps):
        mark = {"label": spoken(step["mean_ms"] / 1000)}
        if step["failed"]:
            share = percent(step["failed"] / (step["failed"] + step["succeeded"]))
            mark = {"state": "error", "label": f"{share} fail · {mark['label']}"}
        elif rank < _SLOWEST and step["mean_ms"] >= max(1, steps[0]["mean_ms"] / 4):
            mark["state"] = "slow"
        marks[step["step"]] = mark
    return marks


@get(FLOW + "/analytics", opt=needs("viewer"))
async def analytics(request: Request, flow: FromPath[str], period: FromQuery[str] = "24h") -> Page:
    frame = await flow_context(request, flow)
    report = await flow_report(request.here, frame["flow"].id, period)
    since, platform = report["since"][:10], request.here.platform
    retention_days = await days_of(platform, request.here.solution.id)
    return render(
        request,
        "runs/analytics.html",
        **frame,
        report=report,
        periods=PERIODS,
        retention_days=retention_days,
        past_retention=report["since"] < iso(platform.clock.now() - retention_days * DAY),
        ai=(await usage_report(request.here, since)).of_flow(flow),
        ai_since=since,
        succeeded=sum(report["statuses"].get(status, 0) for status in ("success", "warning")),
        document=frame["deployed"] and readable(request.here, frame["deployed"].document),
        marks=_marks(report["steps"]),
    )
