"""The caller's tenant as a whole, and what needs attention in all of a person's."""

from litestar import delete, get
from litestar.response import Stream

from headrace.features.administration import deletion, quota_use
from headrace.web.api.solutions import Confirm
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, respond
from headrace.web.middleware.auditing import audited
from headrace.web.shared.downloads import tenant_archive


@get("/tenant", opt=needs("admin"), returns=quota_use.WholeUse)
async def get_tenant(request: Request) -> ApiResponse:
    """Read what the tenant uses, and its quotas."""
    request.here.require_whole_tenant()
    return respond(await quota_use.use_of(request.here))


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
