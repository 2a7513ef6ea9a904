"""The platform admin's view of tenants. It takes their sign-in: a token belongs to one tenant."""

from typing import Annotated

from litestar import delete, get, post, put
from litestar.params import FromPath, QueryParameter
from litestar.response import Stream

from headrace.features.administration import deletion, editables, quota_use
from headrace.features.administration.tenant_schemas import (
    HostFields,
    NewTenant,
    OwnerFields,
    QuotaFields,
    TenantFields,
    create_for_owner,
    reinvite_owner,
)
from headrace.tenants import audit, quotas
from headrace.web.api.solutions import Confirm
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, Cursor, Limit, Page, paginate, respond
from headrace.web.middleware.preconditions import edits
from headrace.web.shared.downloads import tenant_archive

TENANTS = "/platform/tenants"
ONE = TENANTS + "/{slug:str}"
Search = Annotated[str, QueryParameter(description="Part of the name or the slug.")]


@get(TENANTS, opt=needs("platform_admin"), returns=Page[quota_use.TenantSummary])
async def list_tenants(
    request: Request, q: Search = "", cursor: Cursor = "", limit: Limit = 100
) -> ApiResponse:
    """List every tenant by slug, with what it uses and its quotas."""
    found = await quota_use.list_tenants(request.platform, q, cursor, limit + 1)
    return paginate(found, limit, dict, lambda tenant: tenant["slug"])


@post(TENANTS, opt=needs("platform_admin"), accepts=TenantFields, returns=NewTenant)
async def create_tenant(request: Request) -> ApiResponse:
    """Create a tenant. Give the link to its owner."""
    fields = await request.fields(TenantFields)
    return respond(await create_for_owner(request.platform, request.person, fields), 201)


@get(ONE, opt=needs("platform_admin") | edits(editables.QUOTAS), returns=quota_use.TenantDetails)
async def get_any_tenant(request: Request, slug: FromPath[str]) -> ApiResponse:
    """Read what a tenant uses, and its quotas."""
    scope = await quota_use.platform_admin_scope(request.platform, request.person, slug)
    return respond(await quota_use.tenant_details(scope))


@put(
    ONE + "/quotas",
    opt=needs("platform_admin") | edits(editables.QUOTAS),
    accepts=QuotaFields,
    returns=quota_use.TenantDetails,
)
async def set_quotas(request: Request, slug: FromPath[str]) -> ApiResponse:
    """Replace a tenant's quotas."""
    scope = await quota_use.platform_admin_scope(request.platform, request.person, slug)
    await quota_use.set_quotas(scope, dict(await request.fields(QuotaFields)))
    return respond(await quota_use.tenant_details(scope))


@put(
    ONE + "/hosts",
    opt=needs("platform_admin") | edits(editables.QUOTAS),
    accepts=HostFields,
    returns=quota_use.TenantDetails,
)
async def set_private_hosts(request: Request, slug: FromPath[str]) -> ApiResponse:
    """Replace the private hosts that a tenant may reach."""
    scope = await quota_use.platform_admin_scope(request.platform, request.person, slug)
    await quotas.set_hosts(scope, **dict(await request.fields(HostFields)))
    return respond(await quota_use.tenant_details(scope))


@post(ONE + "/invitation", opt=needs("platform_admin"), accepts=OwnerFields, returns=NewTenant)
async def reinvite_first_owner(request: Request, slug: FromPath[str]) -> ApiResponse:
    """Replace the invitation link of a tenant that has no owner yet."""
    scope = await quota_use.platform_admin_scope(request.platform, request.person, slug)
    return respond(await reinvite_owner(scope, await request.fields(OwnerFields)), 201)


@get(ONE + "/export", opt=needs("platform_admin"), returns=bytes, returns_as="application/zip")
async def export_any_tenant(request: Request, slug: FromPath[str]) -> Stream:
    """Download all that a tenant holds but its secrets. Its audit log says that you did."""
    scope = await quota_use.platform_admin_scope(request.platform, request.person, slug)
    await audit.record(scope, "export_tenant")
    return tenant_archive(scope)


@get("/platform/deleted-tenants", opt=needs("platform_admin"), returns=Page[deletion.Deletion])
async def list_deleted_tenants(
    request: Request, cursor: Cursor = "", limit: Limit = 100
) -> ApiResponse:
    """List who deleted which tenant, newest first."""
    found = await deletion.deleted_tenants(request.platform, cursor, limit + 1)
    return paginate(found, limit, dict, lambda each: str(each["id"]))


@delete(ONE, opt=needs("platform_admin"))
async def delete_any_tenant(request: Request, slug: FromPath[str], confirm: Confirm = "") -> None:
    """Delete a tenant and all that it holds. Open runs are stopped."""
    scope = await quota_use.platform_admin_scope(request.platform, request.person, slug)
    await deletion.delete_tenant(request.engine, scope, confirm)
