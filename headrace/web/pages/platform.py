"""The platform admin's view of tenants, and Needs attention across a person's tenants."""

from litestar import get, post
from litestar.params import FromPath, FromQuery
from litestar.response import Stream

from headrace.engine.declarations.field_errors import validate
from headrace.features.administration import deletion, editables, quota_use
from headrace.features.administration import tenant_schemas as schemas
from headrace.features.alerts import production
from headrace.features.monitoring import attention
from headrace.tenants import audit, invitations, quotas
from headrace.web.html.rendering import Page, redirect, render
from headrace.web.http.request import Request, needs
from headrace.web.middleware.preconditions import edits
from headrace.web.shared.downloads import tenant_archive

_TENANTS = "/platform/tenants"
_TENANT = _TENANTS + "/{slug:str}"
_PAGE_SIZE = 50


async def _tenants(request: Request, q: str = "", cursor: str = "", created: object = None) -> Page:
    found = await quota_use.list_tenants(request.platform, q.strip(), cursor, _PAGE_SIZE + 1)
    tenants, more = found[:_PAGE_SIZE], len(found) > _PAGE_SIZE
    return render(request, "platform/tenants.html", tenants=tenants, more=more, q=q, made=created)


@get(_TENANTS, opt=needs("platform_admin"))
async def tenant_list(
    request: Request, q: FromQuery[str] = "", cursor: FromQuery[str] = ""
) -> Page:
    return await _tenants(request, q, cursor)


@post(_TENANTS, opt=needs("platform_admin"), status_code=200)
async def create_tenant(request: Request) -> Page:
    fields = validate(schemas.TenantFields, dict(await request.form_data()))
    created = await schemas.create_for_owner(request.platform, request.person, fields)
    return await _tenants(request, created=created)


@get(_TENANT, opt=needs("platform_admin") | edits(editables.QUOTAS))
async def any_tenant(request: Request, slug: FromPath[str]) -> Page:
    scope = await quota_use.platform_admin_scope(request.platform, request.person, slug)
    tenant = await quota_use.tenant_details(scope)
    awaited = await invitations.first_owners_address(scope)
    return render(request, "platform/tenant.html", tenant=tenant, awaited=awaited)


@post(_TENANT + "/invitation", opt=needs("platform_admin"), status_code=200)
async def reinvite_first_owner(request: Request, slug: FromPath[str]) -> Page:
    scope = await quota_use.platform_admin_scope(request.platform, request.person, slug)
    fields = validate(schemas.OwnerFields, {"owner": (await request.form_data())["owner"]})
    made = await schemas.reinvite_owner(scope, fields)
    return render(request, "platform/invitation.html", link=made["invite_url"], owner=fields.owner)


@get(_TENANT + "/export", opt=needs("platform_admin"))
async def export_any_tenant(request: Request, slug: FromPath[str]) -> Stream:
    scope = await quota_use.platform_admin_scope(request.platform, request.person, slug)
    await audit.record(scope, "export_tenant")
    return tenant_archive(scope)


@get("/platform/deleted-tenants", opt=needs("platform_admin"))
async def deleted_tenants(request: Request, cursor: FromQuery[str] = "") -> Page:
    found = await deletion.deleted_tenants(request.platform, cursor, _PAGE_SIZE + 1)
    context = {"deletions": found[:_PAGE_SIZE], "more": len(found) > _PAGE_SIZE}
    return render(request, "platform/deleted.html", 200, **context)


@post(_TENANT + "/quotas", opt=needs("platform_admin") | edits(editables.QUOTAS))
async def set_quotas(request: Request, slug: FromPath[str]) -> Page:
    scope = await quota_use.platform_admin_scope(request.platform, request.person, slug)
    given = {name: value for name, value in (await request.form_data()).items() if value}
    await quota_use.set_quotas(scope, dict(validate(schemas.QuotaFields, given)))
    return redirect(request, f"{_TENANTS}/{slug}", "Saved.")


@post(_TENANT + "/hosts", opt=needs("platform_admin") | edits(editables.QUOTAS))
async def set_private_hosts(request: Request, slug: FromPath[str]) -> Page:
    scope = await quota_use.platform_admin_scope(request.platform, request.person, slug)
    posted = await request.form_data()
    given = {
        "hosts": posted["hosts"].replace(",", " ").split(),
        "server_hosts": bool(posted["server_hosts"]),
    }
    await quotas.set_hosts(scope, **dict(validate(schemas.HostFields, given)))
    return redirect(request, f"{_TENANTS}/{slug}", "Saved.")


@post(_TENANT + "/delete", opt=needs("platform_admin"))
async def delete_any_tenant(request: Request, slug: FromPath[str]) -> Page:
    scope = await quota_use.platform_admin_scope(request.platform, request.person, slug)
    await deletion.delete_tenant(request.engine, scope, (await request.form_data())["confirm"])
    return redirect(request, _TENANTS, f"Deleted {scope.tenant.name}.")


@get("/attention", opt=needs("person"))
async def attention_everywhere(request: Request, cursor: FromQuery[str] = "") -> Page:
    found = await attention.across_tenants(request.platform, request.person, cursor, _PAGE_SIZE + 1)
    context = {"runs": found[:_PAGE_SIZE], "more": len(found) > _PAGE_SIZE}
    return render(request, "platform/attention.html", 200, **context)


@get("/platform/failures", opt=needs("platform_admin"))
async def production_failures(request: Request, cursor: FromQuery[str] = "") -> Page:
    found = await production.list_failures(request.platform.db.pool, cursor, _PAGE_SIZE + 1)
    context = {"failures": found[:_PAGE_SIZE], "more": len(found) > _PAGE_SIZE}
    return render(request, "platform/failures.html", 200, **context)
