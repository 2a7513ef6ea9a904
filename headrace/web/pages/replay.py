"""The Publish dialog's replay, and a run page's test case."""

from litestar import get
from litestar.params import FromPath, FromQuery

from headrace.features.replay.wording import alike, summary
from headrace.web.api.replay import Replaying, case_file, report_for
from headrace.web.guard import needs
from headrace.web.pages.builder import BUILDER
from headrace.web.pages.run import RUN
from headrace.web.rendering import Page, render
from headrace.web.request import Call, checked
from headrace.web.responses import Answer


@get(BUILDER + "/replay", opt=needs("builder"))
async def replay_to_publish(request: Call, flow: FromPath[str], last: FromQuery[int] = 100) -> Page:
    report = await report_for(request, flow, checked(Replaying, {"last": last}))
    said, groups = summary(report), alike(report)
    return render(request, "flows/replay.html", report=report, summary=said, groups=groups)


@get(RUN + "/case", opt=needs("builder"))
async def download_case(request: Call, run_id: FromPath[str]) -> Answer:
    return await case_file(request, run_id)
