"""Applies a trigger's inputs and `when` filter to a payload before a run is created."""

from dataclasses import replace
from typing import Literal

from msgspec import structs

from headrace.base import data
from headrace.base.database import Clock, Executor, Sql
from headrace.base.errors import Refusal
from headrace.engine.declarations.inputs import from_json
from headrace.engine.declarations.outcomes import Failure
from headrace.engine.flows.versions import Target
from headrace.engine.runs.requests import RunRequest

_COUNT = Sql("""
INSERT INTO passed_over AS p (flow_id, reason, count, last_at)
SELECT id, :reason, 1, clock_now() FROM flows WHERE id = :id AND stamp = coalesce(:stamp, stamp)
ON CONFLICT (flow_id, reason) DO UPDATE SET count = p.count + 1, last_at = excluded.last_at
RETURNING count
""")


class Filtered(Refusal):
    """The payload is acknowledged and counted, but starts no run."""

    status, code = 202, "filtered"

    def __init__(self) -> None:
        super().__init__("The trigger's 'when' is false, so no run was made.", run_id=None)


def failed_at_start(request: RunRequest, code: str, cause: str) -> RunRequest:
    """Turn a request into one whose run fails before its first step.

    This is for a start that has no caller to refuse. The failed run is visible, raises alerts and
    keeps its payload.
    """
    failure = Failure(code, f"{cause[:1500]} No step ran. Rerun starts this payload.", "trigger")
    return replace(request, context=structs.replace(request.context, refusal=failure))


def screen(target: Target, request: RunRequest, clock: Clock) -> RunRequest | None:
    """Return the request to start, or None if it is filtered out.

    `when` applies only to what the trigger itself delivers: not to a test, a Subflow or the Run
    button of another trigger.
    """
    graph = target.version.graph
    if inputs := target.version.trigger.payload_fields:
        request = replace(request, payload=from_json(inputs, request.payload))
    if not graph.when or request.trigger != graph.document.trigger.type or request.context.refusal:
        return request
    try:
        passed = graph.when(request.env(clock.now()))
    except Refusal as error:
        return failed_at_start(request, error.code, f"The trigger's 'when' failed. {error.message}")
    if type(passed) is not bool:
        cause = f"The trigger's 'when' must be true or false, not {data.describe(passed)}."
        return failed_at_start(request, "expression_error", cause)
    return request if passed else None


async def count_skipped(
    on: Executor, target: Target, reason: Literal["filtered", "missed"]
) -> bool:
    """Count a run that was not started. Return False if the flow has changed since lookup."""
    flow_id = target.version.flow_id
    return await _COUNT.first(on, id=flow_id, stamp=target.stamp, reason=reason) is not None
