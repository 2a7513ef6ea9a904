"""Keeps a flow that an endpoint uses from being deleted or made unfit for the gateway."""

from collections.abc import AsyncIterator, Sequence

from sqlmodel import col, select

from headrace.base.columns import Resource
from headrace.base.database import Sql, Transaction
from headrace.base.errors import Conflict, Invalid
from headrace.base.problems import Problem, warning
from headrace.engine.flows.dependencies import Dependent, LiveVersion, on_find_dependents
from headrace.engine.flows.document import Document
from headrace.engine.flows.flow_hooks import LIMIT_EXEMPT_TRIGGERS, on_check, on_delete, on_publish
from headrace.engine.flows.tables import Flow
from headrace.features.forms.access import on_form_access
from headrace.features.gateway import endpoints, form_access
from headrace.features.gateway.tables import Endpoint, Launchpad, LaunchpadEndpoint
from headrace.tenants.scope import Scope

LIMIT_EXEMPT_TRIGGERS.add("gateway")
on_form_access(form_access.may_answer)

_ENDPOINTS_OF_CALLERS = Sql(f"""
WITH RECURSIVE above (id, slug) AS (
    SELECT id, slug FROM flows WHERE id = :id
    UNION SELECT f.id, f.slug FROM {endpoints.CALLS} JOIN above a ON a.slug = l.slug
)
SELECT e.slug FROM endpoints e JOIN above a ON a.id = e.flow_id ORDER BY e.slug
""")


async def _endpoints_of(tx: Transaction, flow: Flow) -> list[str]:
    return sorted(await tx.orm.exec(select(Endpoint.slug).where(Endpoint.flow_id == flow.id)))


@on_publish
async def refuse_if_unfit(scope: Scope, tx: Transaction, flow: Flow, document: Document) -> None:
    if (cause := endpoints.run_type_problem(document)) and (slugs := await _endpoints_of(tx, flow)):
        raise _incompatible(cause, slugs, None, "settings.run_type")
    slugs = [
        slug for (slug,) in await _ENDPOINTS_OF_CALLERS.all(tx, id=flow.id, within=flow.solution_id)
    ]
    if slugs and (cause := await endpoints.access_tags_problem(tx, flow.solution_id, document)):
        raise _incompatible(cause, slugs, endpoints.tagging_step(document), "")


def _incompatible(cause: str, slugs: list[str], step: str | None, field: str) -> Invalid:
    message = f"{cause} These endpoints use this flow: {', '.join(slugs)}."
    problem = {"severity": "error", "code": "unfit_for_gateway", "step": step}
    problems = [problem | {"field": field, "message": message}]
    return Invalid(message, "unfit_for_gateway", endpoints=slugs, problems=problems)


@on_delete
async def refuse_deletion(tx: Transaction, flow: Flow) -> None:
    if slugs := await _endpoints_of(tx, flow):
        message = f"These gateway endpoints use the flow: {', '.join(slugs)}. Delete them first."
        raise Conflict(message, "in_use", endpoints=slugs)


@on_check
async def warn_of_own_gateway(scope: Scope, _: Transaction, document: Document) -> list[Problem]:
    gateway = f"{scope.platform.base_url}/gateway/".lower()
    message = (
        "This calls Headrace's own gateway by its full address. Use a Subflow: it needs "
        "no token, holds no worker while it waits, and links the two runs."
    )
    return [
        warning("own_gateway", name, "config.url", message)
        for name, step in document.steps.items()
        if step.active and str(step.config.get("url")).strip().lower().startswith(gateway)
    ]


@on_find_dependents
async def find_launchpads(
    scope: Scope, tx: Transaction, resources: Sequence[Resource], versions: Sequence[LiveVersion]
) -> AsyncIterator[tuple[Resource, Dependent]]:
    if by_id := {each.id: each for each in resources if isinstance(each, Endpoint)}:
        listed = select(LaunchpadEndpoint.endpoint_id, Launchpad).join(Launchpad)
        listed = listed.where(col(LaunchpadEndpoint.endpoint_id).in_(by_id))
        for key, pad in await tx.orm.exec(listed.order_by(Launchpad.slug)):
            yield by_id[key], Dependent(pad.kind(), pad.slug, pad.name, "offers it")
