"""The audit log."""

from litestar import get
from litestar.response import Stream

from headrace.features.administration.tenant_schemas import AuditItem, serialize_audit_entry
from headrace.tenants import audit
from headrace.web.api.routing import SOLUTION
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, Cursor, Limit, Page, paginate
from headrace.web.shared.downloads import audit_csv
from headrace.web.shared.query_filters import AUDIT_FILTER, AuditQuery


@get(
    ["/audit", SOLUTION + "/audit"],
    opt=needs("admin"),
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
    dependencies=AUDIT_FILTER,
    returns=str,
    returns_as="text/csv",
)
async def download_audit_log(request: Request, wanted: AuditQuery) -> Stream:
    """Download the entries that match, as CSV."""
    return await audit_csv(request.here, wanted)
