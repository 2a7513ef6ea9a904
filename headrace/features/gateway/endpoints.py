"""Saving, listing and deleting endpoints, and checking that a flow can serve one.

A change moves the stamp of the flow behind the endpoint, so no process serves the old definition.
"""

from sqlmodel import col, update

from headrace.base import data
from headrace.base.database import Sql, Transaction
from headrace.base.errors import Conflict, Invalid, InvalidField
from headrace.base.names import checked_slug
from headrace.engine.flows.breaks import saving
from headrace.engine.flows.checker import parse_leniently
from headrace.engine.flows.document import Document
from headrace.engine.flows.links import links_of
from headrace.engine.flows.publishing import deployed_document
from headrace.engine.flows.resources import refuse_if_used
from headrace.engine.flows.tables import Flow
from headrace.features.gateway.definition import Definition
from headrace.features.gateway.tables import Endpoint
from headrace.features.identities.store import lock_identity
from headrace.tenants.scope import Scope

CALLS = "flow_links l JOIN flows f ON f.id = l.flow_id AND l.calls AND f.solution_id = :within"
_SUBFLOWS = Sql(f"""
WITH RECURSIVE below (slug) AS (
    SELECT unnest(CAST(:slugs AS varchar[]))
    UNION SELECT l.slug FROM {CALLS} JOIN below b ON b.slug = f.slug
)
SELECT f.slug, v.document FROM below b JOIN flows f ON f.slug = b.slug AND f.solution_id = :within
JOIN flow_versions v ON v.id = f.deployed_id ORDER BY f.slug
""")


def tagging_step(document: Document) -> str | None:
    steps = document.steps.items()
    return next((name for name, s in steps if s.active and s.type == "set_access_tags"), None)


def run_type_problem(document: Document) -> str | None:
    if (mode := document.settings.run_type.mode) == "parallel":
        return None
    return f"A gateway endpoint answers its caller, so its flow's run_type cannot be '{mode}'."


async def access_tags_problem(tx: Transaction, within: str, document: Document) -> str | None:
    rule = "A gateway endpoint cannot start a flow that holds Set access tags"
    if step := tagging_step(document):
        return f"{rule}: see the step '{step}'."
    if called := [link.slug for link in links_of(document) if link.calls]:
        for slug, encoded in await _SUBFLOWS.all(tx, within=within, slugs=called):
            if tagging_step(Document.model_validate(data.decode(encoded))):
                return f"{rule}: see the subflow '{slug}'."
    return None


async def incompatibility(tx: Transaction, within: str, document: Document) -> str | None:
    """`within` is the Solution's id. Only a flow with subflows costs a query."""
    return run_type_problem(document) or await access_tags_problem(tx, within, document)


def gateway_url(scope: Scope) -> str:
    return f"{scope.platform.base_url}/gateway/{scope.tenant.slug}/{scope.solution.slug}"


def url_of(scope: Scope, slug: str, definition: Definition) -> str:
    return f"{gateway_url(scope)}/{slug}{definition.path}"


async def list_endpoints(
    scope: Scope, after: str = "", limit: int | None = None
) -> dict[str, Definition]:
    query = scope.select(Endpoint).where(Endpoint.slug > after).order_by(col(Endpoint.slug))
    async with scope.transaction() as tx:
        found = await tx.orm.exec(query.limit(limit))
        return {endpoint.slug: Definition.stored(endpoint.definition) for endpoint in found}


async def get_endpoint(scope: Scope, slug: str) -> Definition:
    return Definition.stored((await scope.read(Endpoint, slug)).definition)


async def save_endpoint(scope: Scope, slug: str, definition: Definition, new: bool = False) -> None:
    """Create or replace; with `new`, only create."""
    checked_slug(slug)
    async with saving(scope, Endpoint, slug) as joined, joined.transaction() as tx:
        flow = await scope.find(tx, Flow, definition.flow, lock=True)
        if flow is None:
            message = f"there is no flow {definition.flow[:80]!r} in this Solution."
            raise InvalidField("flow", message, "unknown_flow")
        document = await deployed_document(tx, flow) or parse_leniently(data.decode(flow.draft))[0]
        if cause := await incompatibility(tx, scope.solution.id, document):
            raise Invalid(cause, "unfit_for_gateway")
        await lock_identity(scope, tx, definition.identity)
        encoded = data.encode(definition.model_dump())
        if endpoint := await scope.find(tx, Endpoint, slug):
            if new:
                raise Conflict(f"There is already an endpoint '{slug}'.", "slug_taken")
            await _invalidate_caches(tx, endpoint)
            endpoint.flow_id, endpoint.definition = flow.id, encoded
        else:
            within = scope.solution.id
            endpoint = Endpoint(solution_id=within, slug=slug, flow_id=flow.id, definition=encoded)
        endpoint.identity = definition.identity
        tx.orm.add(endpoint)


async def delete_endpoint(scope: Scope, slug: str) -> None:
    async with scope.transaction() as tx:
        await scope.lock_kind(tx, Endpoint)
        endpoint = await scope.load(tx, Endpoint, slug)
        await refuse_if_used(scope, tx, endpoint)
        await _invalidate_caches(tx, endpoint)
        await tx.orm.delete(endpoint)


async def _invalidate_caches(tx: Transaction, endpoint: Endpoint) -> None:
    behind = col(Flow.id) == endpoint.flow_id
    await tx.orm.exec(update(Flow).where(behind).values(stamp=col(Flow.stamp) + 1))
