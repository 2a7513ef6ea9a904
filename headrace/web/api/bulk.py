"""Retry, Rerun and Cancel for a selection of runs."""

from litestar import post

from headrace.base.errors import Invalid
from headrace.features.monitoring import bulk_actions
from headrace.features.monitoring.run_filters import RunFilter
from headrace.features.monitoring.schemas import BulkFields
from headrace.tenants import audit
from headrace.web.api.routing import AGENT, FLOW, SOLUTION
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, respond
from headrace.web.shared.query_filters import flow_id_of

_NAMED_IN_AUDIT = 100


@post(
    [FLOW + "/runs/bulk", AGENT + "/runs/bulk", SOLUTION + "/runs/bulk"],
    opt=needs("operator"),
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
    await audit.record(here, f"{action}_runs", count=len(done), runs=done[:_NAMED_IN_AUDIT])
    return respond(outcome)
