"""Keeps what a flow listens to, and its next planned time, in step with its switches."""

from sqlmodel import col, delete

from headrace.base.database import Sql, Transaction
from headrace.engine.dispatch.tables import PlannedTime
from headrace.engine.flows.document import Document
from headrace.engine.flows.tables import Flow
from headrace.engine.triggers.schedule import Schedule
from headrace.features.files.tables import FileWatch
from headrace.features.files.triggers import FileArrives
from headrace.tenants.scope import Scope

_NOW = Sql("SELECT clock_now()")


async def arm(scope: Scope, tx: Transaction, flow: Flow, document: Document) -> None:
    trigger = document.trigger_config() if flow.enabled else None
    await tx.orm.exec(delete(FileWatch).where(col(FileWatch.flow_id) == flow.id))
    if isinstance(trigger, FileArrives):
        tx.orm.add(FileWatch(flow_id=flow.id))
    # The clock is read under the lock, so a time that has just fired is not planned again.
    planned = await tx.orm.get(PlannedTime, flow.id, with_for_update=True)
    due = None
    if isinstance(trigger, Schedule):
        ((now,),) = await _NOW.all(tx)
        if planned and planned.due_at <= now:
            return
        due = next(trigger.times_after(now), None)
    if due:
        await tx.orm.merge(PlannedTime(flow_id=flow.id, due_at=due))
    elif planned:
        await tx.orm.delete(planned)
