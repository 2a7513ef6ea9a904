"""Listing, counting and exporting runs."""

from litestar import get
from litestar.response import Stream
from typing_extensions import TypedDict

from headrace.features.monitoring import run_export, run_list
from headrace.features.monitoring.run_filters import RunFilter
from headrace.tenants.scope import Scope
from headrace.web.api.flows import F
from headrace.web.api.run_shapes import RunSummary
from headrace.web.api.runs import A
from headrace.web.api.solutions import S
from headrace.web.csv_download import csv_download
from headrace.web.guard import needs
from headrace.web.request import Call
from headrace.web.responses import Answer, Cursor, Limit, Page, answer
from headrace.web.run_filter import FILTER, Wanted


class RunCount(TypedDict):
    count: int
    next: str | None
    """Only with `q`: send it as `cursor` to count the rest, and add the counts up."""


def _paths(ending: str) -> list[str]:
    return [owner + ending for owner in (F, A, S)]


async def as_csv(scope: Scope, wanted: RunFilter) -> Stream:
    name = f"runs-{scope.solution.slug}.csv"
    return await csv_download(name, run_export.COLUMNS, run_export.rows(scope, wanted))


@get(_paths("/runs"), opt=needs("viewer"), dependencies=FILTER, gives=Page[RunSummary])
async def list_runs(
    request: Call, wanted: Wanted, cursor: Cursor = "", limit: Limit = 50
) -> Answer:
    """List runs, newest first. A search may give a short page: go on until `next` is null.
    Matches by id, title or error do not wait for the search of newer runs' payloads."""
    found = await run_list.list_runs(request.here, wanted, limit, cursor, outputs=True)
    return answer({"items": [run.public() for run in found.runs], "next": found.next})


@get(_paths("/runs/count"), opt=needs("viewer"), dependencies=FILTER, gives=RunCount)
async def count_runs(request: Call, wanted: Wanted, cursor: Cursor = "") -> Answer:
    """Count the runs that match."""
    count, following = await run_list.count_runs(request.here, wanted, cursor)
    return answer({"count": count, "next": following})


@get(_paths("/runs.csv"), opt=needs("viewer"), dependencies=FILTER, gives=str, gives_as="text/csv")
async def download_runs(request: Call, wanted: Wanted) -> Stream:
    """Download all the runs that match, newest first, as CSV."""
    return await as_csv(request.here, wanted)
