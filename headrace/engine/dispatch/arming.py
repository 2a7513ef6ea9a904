"""Keeps what a flow listens to, and its next planned time, in step with its switches."""

from datetime import UTC, datetime

from sqlmodel import col, delete, func, select
from sqlmodel.ext.asyncio.session import AsyncSession

from headrace.base import data
from headrace.base.errors import Invalid
from headrace.engine.declarations.registry import trigger_types
from headrace.engine.dispatch.tables import PlannedTime
from headrace.engine.flows.document import Document
from headrace.engine.flows.tables import Flow, FlowVersion
from headrace.engine.triggers.event import Event
from headrace.engine.triggers.linked import Linked
from headrace.engine.triggers.schedule import Schedule
from headrace.features.files.tables import FileWatch
from headrace.features.files.triggers import FileArrives
from headrace.tenants.scope import Scope


async def deployed_document(session: AsyncSession, flow: Flow | None) -> Document | None:
    deployed = flow.deployed_id if flow else None
    version = await session.get(FlowVersion, deployed) if deployed else None
    return Document.model_validate(data.decode(version.document)) if version else None


async def _trigger_of(session: AsyncSession, flow: Flow | None) -> object:
    if document := await deployed_document(session, flow):
        return trigger_types()[document.trigger.type].config.model_validate(document.trigger.config)
    return None


async def arm(session: AsyncSession, flow: Flow) -> None:
    trigger = await _trigger_of(session, flow) if flow.enabled else None
    flow.listens_to = trigger.topic if isinstance(trigger, Event | Linked) else None
    await session.exec(delete(FileWatch).where(col(FileWatch.flow_id) == flow.id))
    if isinstance(trigger, FileArrives):
        session.add(FileWatch(flow_id=flow.id))
    # The clock is read under the lock, so a time that has just fired is not planned again.
    planned = await session.get(PlannedTime, flow.id, with_for_update=True)
    due = None
    if isinstance(trigger, Schedule):
        now: datetime = (await session.exec(select(func.clock_now()))).one()
        if planned and planned.due_at <= now:
            return
        due = next(trigger.times_after(now.timestamp()), None)
    if due:
        await session.merge(PlannedTime(flow_id=flow.id, due_at=datetime.fromtimestamp(due, UTC)))
    elif planned:
        await session.delete(planned)


async def refuse_ring(scope: Scope, session: AsyncSession, flow: Flow) -> None:
    """Linked flows must not lead back to this one."""
    line, trigger = [flow.slug], await _trigger_of(session, flow)
    while isinstance(trigger, Linked) and trigger.parent not in line[1:]:
        line.append(trigger.parent)
        if trigger.parent == flow.slug:
            ring = " → ".join(reversed(line))
            raise Invalid(f"Linked flows would start each other for ever: {ring}.", "linked_ring")
        trigger = await _trigger_of(session, await scope.find(session, Flow, trigger.parent))
