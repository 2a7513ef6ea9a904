"""What there is to tell about a flow's trigger besides its runs."""

from itertools import islice

from typing_extensions import TypedDict

from headrace.base.database import Sql
from headrace.base.times import iso
from headrace.engine.flows.held_runs import HeldRuns, count_held
from headrace.engine.flows.tables import Flow
from headrace.engine.flows.versions import Versions
from headrace.tenants.scope import Scope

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
