"""Which flows can stand behind an endpoint, and what an endpoint keeps from happening to one."""

from sqlmodel import select, text
from sqlmodel.ext.asyncio.session import AsyncSession

from headrace.base import data
from headrace.base.errors import Conflict, Invalid
from headrace.engine.flows.document import Document
from headrace.engine.flows.links import links_of
from headrace.engine.flows.tables import Flow
from headrace.features.gateway.tables import Endpoint

_CALLS = "flow_links l JOIN flows f ON f.id = l.flow_id AND l.calls AND f.solution_id = :within"
_BELOW = text(f"""
WITH RECURSIVE below (slug) AS (
    SELECT unnest(CAST(:slugs AS varchar[]))
    UNION SELECT l.slug FROM {_CALLS} JOIN below b ON b.slug = f.slug
)
SELECT f.slug, v.document FROM below b JOIN flows f ON f.slug = b.slug AND f.solution_id = :within
JOIN flow_versions v ON v.id = f.deployed_id ORDER BY f.slug
""")
_ENDPOINTS_ABOVE = text(f"""
WITH RECURSIVE above (id, slug) AS (
    SELECT id, slug FROM flows WHERE id = :id
    UNION SELECT f.id, f.slug FROM {_CALLS} JOIN above a ON a.slug = l.slug
)
SELECT e.slug FROM endpoints e JOIN above a ON a.id = e.flow_id ORDER BY e.slug
""")


def _tagging_step(document: Document) -> str | None:
    steps = document.steps.items()
    return next((name for name, s in steps if s.active and s.type == "set_access_tags"), None)


def _why_keyed(document: Document) -> str | None:
    if (mode := document.settings.run_type.mode) == "parallel":
        return None
    return f"A gateway endpoint answers its caller, so its flow's run_type cannot be '{mode}'."


async def _why_tagging(session: AsyncSession, within: str, document: Document) -> str | None:
    rule = "A gateway endpoint cannot start a flow that holds Set access tags"
    if step := _tagging_step(document):
        return f"{rule}: see the step '{step}'."
    if called := [link.slug for link in links_of(document) if link.calls]:
        connection = await session.connection()
        for slug, encoded in await connection.execute(_BELOW, {"within": within, "slugs": called}):
            if _tagging_step(Document.model_validate(data.decode(encoded))):
                return f"{rule}: see the subflow '{slug}'."
    return None


async def why_unfit(session: AsyncSession, within: str, document: Document) -> str | None:
    """`within` is the Solution's id. Only a flow with subflows costs a query."""
    return _why_keyed(document) or await _why_tagging(session, within, document)


async def _endpoints_of(session: AsyncSession, flow: Flow) -> list[str]:
    return sorted(await session.exec(select(Endpoint.slug).where(Endpoint.flow_id == flow.id)))


async def refuse_if_called(session: AsyncSession, flow: Flow, document: Document) -> None:
    """Before `document` is deployed."""
    if (cause := _why_keyed(document)) and (slugs := await _endpoints_of(session, flow)):
        raise _unfit(cause, slugs, None, "settings.run_type")
    connection, own = await session.connection(), {"id": flow.id, "within": flow.solution_id}
    slugs = list(await connection.scalars(_ENDPOINTS_ABOVE, own))
    if slugs and (cause := await _why_tagging(session, flow.solution_id, document)):
        raise _unfit(cause, slugs, _tagging_step(document), "")


def _unfit(cause: str, slugs: list[str], step: str | None, field: str) -> Invalid:
    message = f"{cause} These endpoints use this flow: {', '.join(slugs)}."
    problem = {"severity": "error", "code": "unfit_for_gateway", "step": step}
    problems = [problem | {"field": field, "message": message}]
    return Invalid(message, "unfit_for_gateway", endpoints=slugs, problems=problems)


async def refuse_deletion(session: AsyncSession, flow: Flow) -> None:
    if slugs := await _endpoints_of(session, flow):
        message = f"These gateway endpoints use the flow: {', '.join(slugs)}. Delete them first."
        raise Conflict(message, "in_use", endpoints=slugs)
