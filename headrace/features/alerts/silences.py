"""The watch that `expect_success_every` keeps on a flow."""

from collections.abc import Awaitable, Callable

from headrace.base.batches import Batch
from headrace.base.database import Executor, Row, Sql, Transaction
from headrace.engine.flows.document import Document
from headrace.engine.flows.flow_hooks import on_change
from headrace.engine.flows.tables import Flow
from headrace.tenants.scope import Scope

_WATCH = Sql("""
INSERT INTO expected_successes AS e (flow_id, seconds, since, due_at)
VALUES (:id, :seconds, clock_now(), clock_now() + make_interval(secs => :seconds))
ON CONFLICT (flow_id) DO UPDATE SET seconds = excluded.seconds,
    due_at = CASE WHEN e.due_at IS NOT NULL THEN e.since + excluded.seconds * interval '1 s' END
""")
_UNWATCH = Sql("DELETE FROM expected_successes WHERE flow_id = :id")
_SUCCEEDED = Sql("""
UPDATE expected_successes SET since = :at, due_at = :at + seconds * interval '1 s'
WHERE flow_id = :flow_id AND since < :at
""")
_OVERDUE = Sql("""
SELECT e.flow_id, e.seconds, e.since, f.deployed_id, f.stamp, f.paused
FROM expected_successes e JOIN flows f ON f.id = e.flow_id
WHERE due_at <= clock_now() AND e.flow_id <> ALL(:skip::uuid[])
ORDER BY due_at LIMIT 100 FOR UPDATE OF e SKIP LOCKED
""")
_REPORTED = Sql("UPDATE expected_successes SET due_at = NULL WHERE flow_id = :flow_id")
_SILENCES = Batch("The alert about the silence of flow")


@on_change
async def keep_watch(scope: Scope, tx: Transaction, flow: Flow, document: Document) -> None:
    """Start, change or end the watch, after a change to the flow's version or switches."""
    can_start = flow.enabled or not document.trigger_config().needs_enabling
    if can_start and (seconds := document.settings.expect_success_every):
        await _WATCH.all(tx, id=flow.id, seconds=seconds)
    else:
        await _UNWATCH.all(tx, id=flow.id)


async def note_success(on: Executor, flow_id: str, at: float | None) -> None:
    await _SUCCEEDED.all(on, flow_id=flow_id, at=at)


async def report_overdue(tx: Transaction, report: Callable[[Row], Awaitable[None]]) -> None:
    """Each silence is reported once."""

    async def report_once(silence: Row) -> None:
        await _REPORTED.all(tx, flow_id=silence["flow_id"])
        await report(silence)

    overdue = await _OVERDUE.all(tx, skip=_SILENCES.backing_off())
    await _SILENCES.each({row["flow_id"]: row for row in overdue}, report_once, tx)
