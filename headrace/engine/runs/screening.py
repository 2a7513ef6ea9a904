"""What a trigger asks of a payload before there is a run."""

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
    """The payload is acknowledged and counted, and makes no run."""

    status, code = 202, "filtered"

    def __init__(self) -> None:
        super().__init__("The trigger's 'when' is false, so no run was made.", run_id=None)


def failed_at_start(launch: RunRequest, code: str, cause: str) -> RunRequest:
    """For a start that cannot go ahead and has no caller to be told. It becomes a run that
    fails before its first step, so it is seen, raises alerts and keeps its payload."""
    failure = Failure(code, f"{cause[:1500]} No step ran. Rerun starts this payload.", "trigger")
    return replace(launch, context=structs.replace(launch.context, refusal=failure))


def screen(target: Target, launch: RunRequest, clock: Clock) -> RunRequest | None:
    """The launch to go ahead with, or None if it is filtered out. `when` is for what the
    trigger itself delivers: not for a test, a Subflow or the Run button of another trigger."""
    graph = target.version.graph
    if inputs := target.version.trigger.payload_fields:
        launch = replace(launch, payload=from_json(inputs, launch.payload))
    if not graph.when or launch.trigger != graph.document.trigger.type or launch.context.refusal:
        return launch
    try:
        verdict = graph.when(launch.env(clock.now()))
    except Refusal as fault:
        return failed_at_start(launch, fault.code, f"The trigger's 'when' failed. {fault.message}")
    if type(verdict) is not bool:
        cause = f"The trigger's 'when' must be true or false, not {data.describe(verdict)}."
        return failed_at_start(launch, "expression_error", cause)
    return launch if verdict else None


async def count_skipped(
    on: Executor, target: Target, reason: Literal["filtered", "missed"]
) -> bool:
    """Count a run that was not made. False if the flow has changed since it was looked up."""
    flow_id = target.version.flow_id
    return await _COUNT.first(on, id=flow_id, stamp=target.stamp, reason=reason) is not None
