"""The platform admin's view of tenants, and Needs attention across a person's tenants."""

from litestar import get, post
from litestar.params import FromPath, FromQuery

from headrace.features.administration import deletion, quota_use
from headrace.features.monitoring import attention
from headrace.web.api.platform import (
    ONE,
    TENANTS,
    QuotaFields,
    TenantFields,
    found_tenant,
    overseen,
)
from headrace.web.guard import needs
from headrace.web.rendering import Page, redirect, render
from headrace.web.request import Call, checked

_A_PAGE = 50


async def _tenants(request: Call, q: str = "", cursor: str = "", made: object = None) -> Page:
    found = await quota_use.list_tenants(request.engine.platform, q.strip(), cursor, _A_PAGE + 1)
    shown = {"tenants": found[:_A_PAGE], "more": len(found) > _A_PAGE, "q": q, "made": made}
    return render(request, "platform/tenants.html", 200, **shown)


@get(TENANTS, opt=needs("platform_admin"))
async def tenant_list(request: Call, q: FromQuery[str] = "", cursor: FromQuery[str] = "") -> Page:
    return await _tenants(request, q, cursor)


@post(TENANTS, opt=needs("platform_admin"), status_code=200)
async def create_tenant(request: Call) -> Page:
    made = await found_tenant(request, checked(TenantFields, dict(await request.typed())))
    return await _tenants(request, made=made)


@get(ONE, opt=needs("platform_admin"))
async def any_tenant(request: Call, slug: FromPath[str]) -> Page:
    shown = await quota_use.use_of(await overseen(request, slug))
    return render(request, "platform/tenant.html", tenant=shown)


@post(ONE + "/quotas", opt=needs("platform_admin"))
async def set_quotas(request: Call, slug: FromPath[str]) -> Page:
    scope = await overseen(request, slug)
    fields = checked(QuotaFields, {k: v for k, v in (await request.typed()).items() if v})
    await quota_use.set_quotas(scope, dict(fields))
    return redirect(request, f"{TENANTS}/{slug}", "Saved.")


@post(ONE + "/delete", opt=needs("platform_admin"))
async def delete_any_tenant(request: Call, slug: FromPath[str]) -> Page:
    scope = await overseen(request, slug)
    await deletion.delete_tenant(request.engine, scope, (await request.typed())["confirm"])
    return redirect(request, TENANTS, f"Deleted {scope.tenant.name}.")


@get("/attention", opt=needs("person"))
async def attention_everywhere(request: Call, cursor: FromQuery[str] = "") -> Page:
    platform = request.engine.platform
    found = await attention.across_tenants(platform, request.person, cursor, _A_PAGE + 1)
    shown = {"runs": found[:_A_PAGE], "more": len(found) > _A_PAGE}
    return render(request, "platform/attention.html", 200, **shown)
