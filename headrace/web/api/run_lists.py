"""Listing, counting and exporting runs."""

from litestar import get
from litestar.response import Stream

from headrace.features.monitoring import run_list
from headrace.features.monitoring.schemas import RunCount, RunSummary
from headrace.web.api.routing import AGENT, FLOW, SOLUTION
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, Cursor, Limit, Page, respond
from headrace.web.shared.downloads import runs_csv
from headrace.web.shared.query_filters import RUN_FILTER, RunQuery


def _paths(ending: str) -> list[str]:
    return [owner + ending for owner in (FLOW, AGENT, SOLUTION)]


@get(_paths("/runs"), opt=needs("viewer"), dependencies=RUN_FILTER, returns=Page[RunSummary])
async def list_runs(
    request: Request, wanted: RunQuery, cursor: Cursor = "", limit: Limit = 50
) -> ApiResponse:
    """List runs, newest first. A search may give a short page: go on until `next` is null.
    Matches by id, title or error do not wait for the search of newer runs' payloads."""
    found = await run_list.list_runs(request.here, wanted, limit, cursor, outputs=True)
    return respond({"items": [run.public() for run in found.runs], "next": found.next})


@get(_paths("/runs/count"), opt=needs("viewer"), dependencies=RUN_FILTER, returns=RunCount)
async def count_runs(request: Request, wanted: RunQuery, cursor: Cursor = "") -> ApiResponse:
    """Count the runs that match."""
    count, next_cursor = await run_list.count_runs(request.here, wanted, cursor)
    return respond({"count": count, "next": next_cursor})


@get(
    _paths("/runs.csv"),
    opt=needs("viewer"),
    dependencies=RUN_FILTER,
    returns=str,
    returns_as="text/csv",
)
async def download_runs(request: Request, wanted: RunQuery) -> Stream:
    """Download all the runs that match, newest first, as CSV."""
    return await runs_csv(request.here, wanted)
