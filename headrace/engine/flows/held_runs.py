"""The runs that a paused flow holds, and skipping the scheduled ones when it is resumed."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

from typing_extensions import TypedDict

from headrace.base.database import Executor, Sql, Transaction
from headrace.engine.flows.tables import Flow

ScheduledRuns: TypeAlias = Literal["all", "latest", "none"]
"""Which of the held runs that a schedule started are to run."""

_HOLD = Sql("""
UPDATE open_runs o SET gated = true, state = CASE WHEN state = 'ready' THEN 'held' ELSE state END
FROM runs r WHERE r.id = o.id AND o.flow_id = :id AND r.trigger <> ALL(:exempt::text[])
    AND (state = 'ready' OR NOT gated)
""")
_HELD = """
FROM open_runs o JOIN runs r ON r.id = o.id
WHERE o.flow_id = :id AND o.gated AND o.started_at IS NULL AND NOT o.cancel
"""
# One with progress is a Retry, which a person asked for.
_SCHEDULED = "r.trigger = 'schedule' AND o.progress IS NULL"
_COUNT = Sql(f"SELECT count(*), count(*) FILTER (WHERE {_SCHEDULED}) {_HELD}")
# A cancelled run that is due is claimed and ended, however it is held.
_CANCEL = Sql(f"""
UPDATE open_runs SET cancel = true, due_at = clock_now()
WHERE started_at IS NULL AND id = ANY(ARRAY(
    SELECT o.id {_HELD} AND {_SCHEDULED} ORDER BY o.position DESC OFFSET :kept))
""")


class HeldRuns(TypedDict):
    runs: int
    scheduled: int
    """How many of them a schedule started."""


async def hold_queued_runs(tx: Transaction, flow: Flow, exempt: Iterable[str] = ()) -> None:
    """Make the flow's open runs go through admission, which applies its pause and limit."""
    await _HOLD.all(tx, id=flow.id, exempt=["test", *exempt])


async def count_held(on: Executor, flow_id: str) -> HeldRuns:
    ((runs, scheduled),) = await _COUNT.all(on, id=flow_id)
    return HeldRuns(runs=runs, scheduled=scheduled)


async def skip_scheduled(tx: Transaction, flow_id: str, keep: ScheduledRuns) -> None:
    """The skipped runs are cancelled, so they stay in the list and can be rerun."""
    if keep != "all":
        values = {"id": flow_id, "kept": 1 if keep == "latest" else 0}
        await _CANCEL.using(tx, values)
