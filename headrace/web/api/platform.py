"""The platform admin's view of tenants. It takes their sign-in: a token belongs to one tenant."""

from dataclasses import replace
from decimal import Decimal
from typing import Annotated

from litestar import delete, get, post, put
from litestar.params import FromPath, QueryParameter
from pydantic import Field
from typing_extensions import TypedDict

from headrace.engine.declarations.fields import Config
from headrace.features.administration import deletion, quota_use
from headrace.tenants import audit, invitations, solutions
from headrace.tenants.scope import Scope
from headrace.web.api.solutions import Confirm
from headrace.web.guard import needs
from headrace.web.request import Call
from headrace.web.responses import Answer, Cursor, Limit, Page, answer, page

TENANTS = "/platform/tenants"
ONE = TENANTS + "/{slug:str}"
Search = Annotated[str, QueryParameter(description="Part of the name or the slug.")]
_Count = Annotated[int, Field(ge=1, le=1_000_000_000)]


class TenantFields(Config):
    name: str
    owner: str
    """The email address that the invitation is for."""


class NewTenant(TypedDict):
    slug: str
    invite_url: str


class QuotaFields(Config):
    """One that is null or left out is no limit."""

    runs_executing: _Count | None = None
    runs_queued: _Count | None = None
    storage_mb: _Count | None = None
    ai_spend: Annotated[Decimal, Field(ge=0, le=1_000_000_000, decimal_places=6)] | None = None
    """For each calendar month."""


async def overseen(request: Call, slug: str) -> Scope:
    return await quota_use.overseen(request.engine.platform, request.person, slug)


async def found_tenant(request: Call, fields: TenantFields) -> NewTenant:
    platform = request.engine.platform
    async with platform.db.service_transaction() as tx:
        scope = await solutions.create_tenant(platform, tx, fields.name)
        scope = replace(scope, person=request.person, within=None)
        link = invitations.invite_first_owner(scope, tx, fields.owner)
        await audit.record(scope, "create_tenant", scope.tenant.slug, tx, owner=fields.owner)
    return NewTenant(slug=scope.tenant.slug, invite_url=link)


@get(TENANTS, opt=needs("platform_admin"), gives=Page[quota_use.TenantUse])
async def list_tenants(
    request: Call, q: Search = "", cursor: Cursor = "", limit: Limit = 100
) -> Answer:
    """List every tenant by slug, with what it uses and its quotas."""
    found = await quota_use.list_tenants(request.engine.platform, q, cursor, limit + 1)
    return page(found, limit, dict, lambda tenant: tenant["slug"])


@post(TENANTS, opt=needs("platform_admin"), takes=TenantFields, gives=NewTenant)
async def create_tenant(request: Call) -> Answer:
    """Create a tenant. Give the link to its owner."""
    return answer(await found_tenant(request, await request.fields(TenantFields)), 201)


@get(ONE, opt=needs("platform_admin"), gives=quota_use.WholeUse)
async def get_any_tenant(request: Call, slug: FromPath[str]) -> Answer:
    """Read what a tenant uses, and its quotas."""
    return answer(await quota_use.use_of(await overseen(request, slug)))


@put(ONE + "/quotas", opt=needs("platform_admin"), takes=QuotaFields, gives=quota_use.WholeUse)
async def set_quotas(request: Call, slug: FromPath[str]) -> Answer:
    """Replace a tenant's quotas."""
    scope = await overseen(request, slug)
    await quota_use.set_quotas(scope, dict(await request.fields(QuotaFields)))
    return answer(await quota_use.use_of(scope))


@delete(ONE, opt=needs("platform_admin"))
async def delete_any_tenant(request: Call, slug: FromPath[str], confirm: Confirm = "") -> None:
    """Delete a tenant and all that it holds. Open runs are stopped."""
    await deletion.delete_tenant(request.engine, await overseen(request, slug), confirm)
