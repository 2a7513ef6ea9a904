"""Which flows can stand behind an endpoint, and what an endpoint keeps from happening to one."""

from sqlmodel import select
from sqlmodel.ext.asyncio.session import AsyncSession

from headrace.base.errors import Conflict, Invalid
from headrace.engine.flows.document import Document
from headrace.engine.flows.tables import Flow
from headrace.engine.gateway.tables import Endpoint


def why_unfit(document: Document) -> str | None:
    if (mode := document.settings.run_type.mode) == "parallel":
        return None
    return f"A gateway endpoint answers its caller, so its flow's run_type cannot be '{mode}'."


async def _endpoints_of(session: AsyncSession, flow: Flow) -> list[str]:
    return sorted(await session.exec(select(Endpoint.slug).where(Endpoint.flow_id == flow.id)))


async def refuse_if_called(session: AsyncSession, flow: Flow, document: Document) -> None:
    """Before `document` is deployed."""
    if (cause := why_unfit(document)) and (slugs := await _endpoints_of(session, flow)):
        message = f"{cause} These endpoints use this flow: {', '.join(slugs)}."
        problem = {"severity": "error", "code": "unfit_for_gateway", "step": None}
        problems = [problem | {"field": "settings.run_type", "message": message}]
        raise Invalid(message, "unfit_for_gateway", endpoints=slugs, problems=problems)


async def refuse_deletion(session: AsyncSession, flow: Flow) -> None:
    if slugs := await _endpoints_of(session, flow):
        message = f"These gateway endpoints use the flow: {', '.join(slugs)}. Delete them first."
        raise Conflict(message, "in_use", endpoints=slugs)
