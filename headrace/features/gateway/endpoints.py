"""Making, listing and deleting endpoints.

A change moves the stamp of the flow behind the endpoint, so no process serves the old definition.
"""

from sqlmodel import col, update

from headrace.base import data
from headrace.base.database import Sql, Transaction
from headrace.base.errors import Conflict, Invalid
from headrace.base.names import checked_slug
from headrace.engine.flows.checker import parse_leniently
from headrace.engine.flows.publishing import deployed_document
from headrace.engine.flows.tables import Flow
from headrace.features.gateway.definition import Definition
from headrace.features.gateway.flow_checks import incompatibility
from headrace.features.gateway.tables import Endpoint
from headrace.features.identities.store import lock_identity
from headrace.tenants.scope import Scope

_LOCK = Sql("SELECT pg_advisory_xact_lock(hashtextextended('endpoints ' || :id, 0))")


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
    async with scope.transaction() as tx:
        return Definition.stored((await scope.load(tx, Endpoint, slug)).definition)


async def save_endpoint(scope: Scope, slug: str, definition: Definition, new: bool = False) -> None:
    """Create or replace; with `new`, only create."""
    checked_slug(slug)
    async with scope.transaction() as tx:
        await _lock_endpoints(scope, tx)
        flow = await scope.find(tx, Flow, definition.flow, lock=True)
        if flow is None:
            message = f"flow: there is no flow {definition.flow[:80]!r} in this Solution."
            raise Invalid(message, "unknown_flow")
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
        await _lock_endpoints(scope, tx)
        endpoint = await scope.load(tx, Endpoint, slug)
        await _invalidate_caches(tx, endpoint)
        await tx.orm.delete(endpoint)


async def _lock_endpoints(scope: Scope, tx: Transaction) -> None:
    await _LOCK.all(tx, id=scope.solution.id)


async def _invalidate_caches(tx: Transaction, endpoint: Endpoint) -> None:
    behind = col(Flow.id) == endpoint.flow_id
    await tx.orm.exec(update(Flow).where(behind).values(stamp=col(Flow.stamp) + 1))
