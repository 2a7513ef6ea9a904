"""The platform admin's view of how late each background job is."""

from litestar import get

from headrace.engine.runs.lateness import seconds_late
from headrace.web.html.rendering import Page, render
from headrace.web.http.request import Request, needs


@get("/platform/jobs", opt=needs("platform_admin"))
async def background_jobs(request: Request) -> Page:
    return render(request, "platform/jobs.html", jobs=await seconds_late(request.platform.db.pool))
