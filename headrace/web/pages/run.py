"""The page of one run."""

from litestar import get
from litestar.params import FromPath, FromQuery
from litestar.response import ServerSentEvent

from headrace.web import run_events
from headrace.web.guard import needs
from headrace.web.request import Call

RUN = "/t/{tenant:str}/s/{solution:str}/runs/{run_id:str}"


@get(RUN + "/events", opt=needs("viewer"))
async def follow_run(
    request: Call, run_id: FromPath[str], steps: FromQuery[bool] = True
) -> ServerSentEvent:
    """For EventSource, which cannot send the header that the API asks of a page."""
    return await run_events.stream(request, run_id, steps)
