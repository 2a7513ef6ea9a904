"""The Publish dialog's replay, and a run page's test case."""

from litestar import get
from litestar.params import FromPath, FromQuery

from headrace.engine.declarations.field_errors import validate
from headrace.features.replay.schemas import Replaying, report_for
from headrace.features.replay.wording import alike, summary
from headrace.web.html.rendering import Page, render
from headrace.web.http.guard import needs
from headrace.web.http.request import Request
from headrace.web.http.responses import ApiResponse
from headrace.web.pages.builder import BUILDER
from headrace.web.pages.run import RUN
from headrace.web.shared.downloads import case_file


@get(BUILDER + "/replay", opt=needs("builder"))
async def replay_to_publish(
    request: Request, flow: FromPath[str], last: FromQuery[int] = 100
) -> Page:
    report = await report_for(
        request.engine, request.here, flow, validate(Replaying, {"last": last})
    )
    said, groups = summary(report), alike(report)
    return render(request, "flows/replay.html", report=report, summary=said, groups=groups)


@get(RUN + "/case", opt=needs("builder"))
async def download_case(request: Request, run_id: FromPath[str]) -> ApiResponse:
    return await case_file(request, run_id)
