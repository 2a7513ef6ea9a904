"""Settings of the tenant as a whole: its use, its export and deletion, and the audit log."""

from dataclasses import replace

from litestar import get, post
from litestar.response import Stream

from headrace.base.errors import Forbidden
from headrace.features.administration import deletion, quota_use
from headrace.features.administration.tenant_schemas import serialize_audit_entry
from headrace.tenants import audit, solutions
from headrace.tenants.scope import Scope
from headrace.web.html.navigation import TENANT, nav
from headrace.web.html.rendering import Page, redirect, render
from headrace.web.http.guard import needs
from headrace.web.http.request import Request
from headrace.web.http.responses import Cursor
from headrace.web.middleware.auditing import audited
from headrace.web.pages.settings import SETTINGS
from headrace.web.shared.downloads import audit_csv, tenant_archive
from headrace.web.shared.query_filters import AUDIT_FILTER, AuditQuery

_A_PAGE = 50


def _widest(here: Scope) -> Scope:
    """The tenant, or the Solution for an admin of that alone."""
    try:
        here.require_whole_tenant()
    except Forbidden:
        return here
    return replace(here, within=None)


@get(SETTINGS + "/tenant", opt=needs("admin") | nav("Tenant", "building", "Settings", 70))
async def tenant_settings(request: Request) -> Page:
    request.here.require_whole_tenant()
    return render(request, "settings/tenant.html", tenant=await quota_use.use_of(request.here))


@get(TENANT + "/export", opt=needs("owner") | audited("export_tenant"))
async def export_tenant(request: Request) -> Stream:
    return tenant_archive(request.here)


@post(TENANT + "/delete", opt=needs("owner"))
async def delete_tenant(request: Request) -> Page:
    await deletion.delete_tenant(
        request.engine, request.here, (await request.form_data())["confirm"]
    )
    return redirect(request, "/", f"Deleted {request.here.tenant.name}.")


@get(
    SETTINGS + "/audit",
    opt=needs("admin") | nav("Audit log", "scroll-text", "Settings", 60),
    dependencies=AUDIT_FILTER,
)
async def audit_log(request: Request, wanted: AuditQuery, cursor: Cursor = "") -> Page:
    scope = _widest(request.here)
    found = await audit.entries(scope, wanted, cursor, _A_PAGE + 1)
    return render(
        request,
        "settings/audit.html",
        entries=[*map(serialize_audit_entry, found[:_A_PAGE])],
        more=len(found) > _A_PAGE,
        wanted=wanted,
        given={key: value for key, value in request.query_params.items() if key != "cursor"},
        actions=await audit.actions_of(scope),
        solutions={}
        if scope.within
        else {s.slug: s.name for s in await solutions.solutions_of(scope)},
    )


@get(SETTINGS + "/audit.csv", opt=needs("admin"), dependencies=AUDIT_FILTER)
async def download_audit_log(request: Request, wanted: AuditQuery) -> Stream:
    return await audit_csv(_widest(request.here), wanted)
