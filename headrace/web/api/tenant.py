"""The caller's tenant as a whole, and its audit log."""

from litestar import delete, get
from litestar.response import Stream

from headrace.features.administration import deletion, quota_use
from headrace.features.administration.tenant_schemas import AuditItem, serialize_audit_entry
from headrace.tenants import audit
from headrace.web.api.routing import SOLUTION
from headrace.web.api.solutions import Confirm
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, Cursor, Limit, Page, paginate, respond
from headrace.web.middleware.auditing import audited
from headrace.web.shared.downloads import audit_csv, tenant_archive
from headrace.web.shared.query_filters import AUDIT_FILTER, AuditQuery


@get("/tenant", opt=needs("admin"), returns=quota_use.TenantDetails)
async def get_tenant(request: Request) -> ApiResponse:
    """Read what the tenant uses, and its quotas."""
    request.here.require_whole_tenant()
    return respond(await quota_use.tenant_details(request.here))


@get(
    "/tenant/export",
    opt=needs("owner") | audited("export_tenant"),
    returns=bytes,
    returns_as="application/zip",
)
async def export_tenant(request: Request) -> Stream:
    """Download all that the tenant holds but its secrets, as a ZIP archive."""
    return tenant_archive(request.here)


@delete("/tenant", opt=needs("owner"))
async def delete_tenant(request: Request, confirm: Confirm = "") -> None:
    """Delete the tenant and all that it holds. Open runs are stopped."""
    await deletion.delete_tenant(request.engine, request.here, confirm)


@get(
    ["/audit", SOLUTION + "/audit"],
    opt=needs("admin"),
    tags=["Audit"],
    dependencies=AUDIT_FILTER,
    returns=Page[AuditItem],
)
async def list_audit_entries(
    request: Request, wanted: AuditQuery, cursor: Cursor = "", limit: Limit = 100
) -> ApiResponse:
    """List who did what, newest first."""
    found = await audit.entries(request.here, wanted, cursor, limit + 1)
    return paginate(found, limit, serialize_audit_entry, lambda entry: entry.id)


@get(
    ["/audit.csv", SOLUTION + "/audit.csv"],
    opt=needs("admin"),
    tags=["Audit"],
    dependencies=AUDIT_FILTER,
    returns=str,
    returns_as="text/csv",
)
async def download_audit_log(request: Request, wanted: AuditQuery) -> Stream:
    """Download the entries that match, as CSV."""
    return await audit_csv(request.here, wanted)
