"""A trigger's state: kept in step with its flow, and shown to people."""

import asyncio
from itertools import islice

from typing_extensions import TypedDict

from headrace.base import data
from headrace.base.database import Row, Sql, Transaction
from headrace.base.errors import Conflict
from headrace.base.names import digest
from headrace.base.times import iso
from headrace.engine.declarations.trigger_config import TriggerConfig
from headrace.engine.flows.document import Document
from headrace.engine.flows.publishing import HeldRuns, count_held, set_enabled
from headrace.engine.flows.tables import Flow
from headrace.engine.flows.versions import Versions
from headrace.tenants.scope import Scope

_SET_SOURCE = Sql("""
INSERT INTO trigger_states AS s (flow_id, tenant_id, source, due_at)
VALUES (:id, :tenant_id, :source, CASE WHEN :source::bytea IS NOT NULL THEN clock_now() END)
ON CONFLICT (flow_id) DO UPDATE SET source = :source,
    cursor = CASE WHEN s.source = :source THEN s.cursor END,
    failures = CASE WHEN s.source = :source THEN s.failures ELSE 0 END,
    due_at = CASE WHEN s.lease IS NOT NULL THEN s.due_at
                  WHEN s.subscription IS NOT NULL THEN clock_now() ELSE excluded.due_at END
""")
_PLANNED = Sql("SELECT planned_at, clock_now() FROM trigger_states WHERE flow_id = :id")
_SUBSCRIBED = Sql("SELECT FROM trigger_states WHERE flow_id = :id AND subscription IS NOT NULL")
_FLOWS = Sql("SELECT id, deployed_id, stamp, paused FROM flows WHERE id = ANY(:ids::uuid[])")
PLAN = Sql("""
UPDATE trigger_states s SET planned_at = to_timestamp(next.time)
FROM unnest(:ids::uuid[], :times::float[]) AS next (flow_id, time) WHERE s.flow_id = next.flow_id
""")


async def flows_by_id(tx: Transaction, ids: list[str]) -> dict[str, Row]:
    """Call this after locking their states, so that a change made just before is seen."""
    return {flow["id"]: flow for flow in await _FLOWS.all(tx, ids=ids)}


def source_digest(document: Document, trigger: TriggerConfig) -> bytes:
    return digest(data.to_text([document.trigger.type, trigger.source]))


async def update_state(scope: Scope, tx: Transaction, flow: Flow, document: Document) -> None:
    """Record what the trigger should do from now on. The reconciler makes any outside calls."""
    trigger, source = document.trigger_config(), None
    if flow.enabled and trigger.source is not None:
        source = source_digest(document, trigger)
    await _SET_SOURCE.all(tx, id=flow.id, tenant_id=scope.tenant.id, source=source)
    # The clock is read under the row's lock, so a time that has just fired is not planned again.
    ((planned, now),) = await _PLANNED.all(tx, id=flow.id)
    upcoming = next(trigger.times_after(now), None) if flow.enabled else None
    has_yet_to_fire = upcoming and planned and planned <= now
    if planned != upcoming and not has_yet_to_fire:
        await PLAN.all(tx, ids=[flow.id], times=[upcoming])


async def remove_subscription(scope: Scope, flow: Flow) -> None:
    """Disable a flow that has a subscription, and wait for the reconciler to remove that."""
    if not await _SUBSCRIBED.all(scope.db, id=flow.id):
        return
    await set_enabled(scope, flow.slug, False)
    for _ in range(100):
        await asyncio.sleep(0.1)
        if not await _SUBSCRIBED.all(scope.db, id=flow.id):
            return
    message = (
        "The flow is now disabled, but its webhook at another service has not been removed yet. "
        "Delete the flow again in a few minutes."
    )
    raise Conflict(message, "subscribed")


_PASSED_OVER = Sql("SELECT reason, count, last_at FROM passed_over WHERE flow_id = :id")


class Tally(TypedDict):
    count: int
    last_at: str


class TriggerStatus(TypedDict):
    filtered: Tally | None
    """Payloads for which `when` was false."""
    missed: Tally | None
    """Downtimes after which a schedule skipped its planned times."""
    planned: list[str]
    """The next five times of an enabled schedule."""
    held: HeldRuns | None
    """The runs that wait for a paused flow to be resumed."""


async def trigger_status(versions: Versions, scope: Scope, flow: Flow) -> TriggerStatus:
    rows = await _PASSED_OVER.all(scope.db, id=flow.id)
    tallies = {reason: Tally(count=count, last_at=iso(at)) for reason, count, at in rows}
    trigger = flow.enabled and flow.deployed_id and (await versions.get(flow.deployed_id)).trigger
    times = trigger.times_after(scope.platform.clock.now()) if trigger else ()
    return TriggerStatus(
        filtered=tallies.get("filtered"),
        missed=tallies.get("missed"),
        planned=[iso(time) for time in islice(times, 5)],
        held=await count_held(scope.db, flow.id) if flow.paused else None,
    )
