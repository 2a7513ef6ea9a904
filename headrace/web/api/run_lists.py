"""Listing, counting and exporting runs, and acting on many at once."""

from litestar import get, post
from litestar.response import Stream

from headrace.base.errors import Invalid
from headrace.features.monitoring import bulk_actions, run_list
from headrace.features.monitoring.run_filters import RunFilter
from headrace.features.monitoring.schemas import BulkFields, RunCount, RunSummary
from headrace.tenants import audit
from headrace.web.api.routing import AGENT, FLOW, SOLUTION
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, Cursor, Limit, Page, respond
from headrace.web.shared.downloads import runs_csv
from headrace.web.shared.query_filters import RUN_FILTER, RunQuery, flow_id_of

_MAX_AUDITED_IDS = 100


def _paths(suffix: str) -> list[str]:
    return [owner + suffix for owner in (FLOW, AGENT, SOLUTION)]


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


@post(
    _paths("/runs/bulk"),
    opt=needs("operator"),
    tags=["Bulk"],
    status_code=200,
    accepts=BulkFields,
    returns=bulk_actions.Outcome,
)
async def act_on_runs(request: Request) -> ApiResponse:
    """Retry, rerun or cancel many runs, oldest first, for up to 30 seconds.
    An Idempotency-Key acts on each run once."""
    fields, here, key = await request.fields(BulkFields), request.here, request.idempotency_key
    if fields.ids is None and fields.filter is None:
        raise Invalid("Select the runs with 'ids', 'filter' or both.", "invalid_request")
    ids, flow_id = fields.ids or [], await flow_id_of(request)
    if fields.filter:
        wanted = RunFilter(flow_id, **dict(fields.filter))
        ids = await bulk_actions.select(
            here, fields.action, wanted, fields.ids, None if fields.dry_run else key
        )
    if fields.dry_run:
        return respond(await bulk_actions.preview(request.engine, here, fields.action, ids))
    outcome = await bulk_actions.apply(request.engine, here, fields.action, ids, key)
    left = {*outcome["remaining"], *(each["id"] for each in outcome["refused"])}
    action, done = fields.action.removesuffix("_current"), sorted(set(ids) - left)
    await audit.record(here, f"{action}_runs", count=len(done), runs=done[:_MAX_AUDITED_IDS])
    return respond(outcome)
