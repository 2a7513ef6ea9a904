"""Replaying a draft against real runs, and saving a run as a test case."""

from litestar import get, post
from litestar.params import FromPath

from headrace.features.replay.report import Report
from headrace.features.replay.schemas import Replaying, report_for
from headrace.web.api.routing import FLOW, RUN
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, respond
from headrace.web.middleware.auditing import audited
from headrace.web.shared.downloads import case_file


@post(
    FLOW + "/replay",
    opt=needs("builder") | audited(None),
    status_code=200,
    accepts=Replaying,
    returns=Report,
)
async def replay_flow(request: Request, flow: FromPath[str]) -> ApiResponse:
    """Say what the draft would have done in the last real runs. Nothing is sent or stored."""
    fields = await request.fields(Replaying)
    return respond(await report_for(request.engine, request.here, flow, fields))


@get(RUN + "/case", opt=needs("builder"), returns_as="application/yaml")
async def get_case(request: Request, run_id: FromPath[str]) -> ApiResponse:
    """Give an ended run as a test case, for `headrace test`."""
    return await case_file(request, run_id)
