"""Retry, Rerun and Cancel for a selection of runs."""

from litestar import post
from pydantic import Field

from headrace.base.errors import Invalid
from headrace.engine.declarations.fields import Config, Text
from headrace.features.monitoring import bulk_actions
from headrace.features.monitoring.run_filters import RunFilter
from headrace.tenants import audit
from headrace.web.api.flows import F
from headrace.web.api.runs import A
from headrace.web.api.solutions import S
from headrace.web.guard import needs
from headrace.web.request import Call
from headrace.web.responses import Answer, answer
from headrace.web.run_filter import flow_id_of

_NAMED_IN_AUDIT = 100


class FilterFields(Config):
    """As for listing runs. They are in the body, so that a mistyped name is refused."""

    status: str = ""
    version: Text = ""
    trigger: str = ""
    since: Text = ""
    until: Text = ""
    q: Text = ""
    parent: str = ""
    test: Text = ""


class BulkFields(Config):
    action: bulk_actions.Action
    ids: list[str] | None = Field(None, max_length=bulk_actions.MAX_RUNS)
    filter: FilterFields | None = None
    """Selects the runs that match and that the action applies to; with `ids`, among those.
    Retry takes only failed runs, and Retry and Rerun only live ones, unless it names others."""
    dry_run: bool = False
    """Do nothing, and give the runs that would be acted on as `remaining`."""


@post(
    [F + "/runs/bulk", A + "/runs/bulk", S + "/runs/bulk"],
    opt=needs("operator"),
    status_code=200,
    takes=BulkFields,
    gives=bulk_actions.Outcome,
)
async def act_on_runs(request: Call) -> Answer:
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
        return answer(await bulk_actions.preview(request.engine, here, fields.action, ids))
    outcome = await bulk_actions.apply(request.engine, here, fields.action, ids, key)
    left = {*outcome["remaining"], *(each["id"] for each in outcome["refused"])}
    action, done = fields.action.removesuffix("_current"), sorted(set(ids) - left)
    await audit.record(here, f"{action}_runs", count=len(done), runs=done[:_NAMED_IN_AUDIT])
    return answer(outcome)
