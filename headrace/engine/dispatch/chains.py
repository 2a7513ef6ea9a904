"""Stops flows that set each other off without end: by the depth of a chain, and by its breadth.

Only a ring can grow beyond what was drawn, so a fan-out is never counted. The first return to a
flow is free too. After that, all the returns that descend from that flow's first run share a count.
"""

from dataclasses import replace

from msgspec import structs

from headrace.base.database import Sql, Transaction
from headrace.base.errors import Invalid
from headrace.base.names import new_id
from headrace.engine.flows.versions import Target
from headrace.engine.runs.engine import Engine
from headrace.engine.runs.record import Context
from headrace.engine.runs.requests import RunRequest
from headrace.engine.runs.screening import failed_at_start

MAX_DEPTH = 10
MAX_RETURNS = 10_000
RUN_FAILED = "event:run.failed"

_COUNT = Sql("""
INSERT INTO ring_counts AS c (id, flow_id, runs) VALUES (:ring, :flow_id, 1)
ON CONFLICT (id) DO UPDATE SET runs = c.runs + 1, counted_at = clock_now() RETURNING runs
""")
_IS_SPENT = Sql("SELECT FROM ring_counts WHERE id = :ring AND runs >= :limit")
_FORGET = Sql("DELETE FROM ring_counts WHERE counted_at < clock_now() - interval '30 days'")


def _links(context: Context) -> str:
    return " → ".join(topic.partition(":")[2] for topic in context.chain)


def _too_wide(context: Context) -> str:
    return (
        f"Flows that set each other off in a ring have made {MAX_RETURNS:,} runs from one start, "
        f"which is the limit: {_links(context)}."
    )


async def extend_chain(tx: Transaction, target: Target, request: RunRequest) -> RunRequest:
    """Add the flow to the request's chain. Past a limit, the request becomes a failed run."""
    context, flow_id = request.context, target.version.flow_id
    if not context.chain or context.refusal:
        return request
    if len(context.chain) > MAX_DEPTH and context.chain[-1] != RUN_FAILED:
        cause = f"Events and linked flows can set each other off {MAX_DEPTH} deep"
        return failed_at_start(request, "chain_too_deep", f"{cause}: {_links(context)}.")
    if flow_id not in context.first_runs:
        context = structs.replace(context, first_runs=context.first_runs | {flow_id: new_id()})
    elif context.ring is None:
        context = structs.replace(context, ring=context.first_runs[flow_id])
    elif (await _COUNT.all(tx, ring=context.ring, flow_id=flow_id))[0][0] > MAX_RETURNS:
        return failed_at_start(request, "chain_too_wide", _too_wide(context))
    return replace(request, context=context)


async def refuse_if_too_wide(tx: Transaction, targets: list[Target], context: Context) -> None:
    """For a cause that can fail itself, rather than make a failed run for each of its events."""
    returns = context.ring and any(each.version.flow_id in context.first_runs for each in targets)
    if returns and await _IS_SPENT.all(tx, ring=context.ring, limit=MAX_RETURNS):
        raise Invalid(f"{_too_wide(context)} The event was not raised.", "chain_too_wide")


async def forget_old_rings(engine: Engine) -> None:
    await _FORGET.all(engine.platform.db.pool)
