"""The caller's tenant as a whole, and what needs attention in all of a person's."""

from litestar import delete, get
from litestar.response import Stream

from headrace.base.zip_stream import zipped
from headrace.features.administration import deletion, quota_use
from headrace.tenants.scope import Scope
from headrace.web.api.solutions import Confirm
from headrace.web.auditing import audited
from headrace.web.files import streamed
from headrace.web.guard import needs
from headrace.web.request import Call
from headrace.web.responses import Answer, answer


def archive_of(scope: Scope) -> Stream:
    from headrace.features.administration.export import members_of

    scope.require_whole_tenant()
    return streamed(zipped(members_of(scope)), f"{scope.tenant.slug}.zip", "application/zip")


@get("/tenant", opt=needs("admin"), gives=quota_use.WholeUse)
async def get_tenant(request: Call) -> Answer:
    """Read what the tenant uses, and its quotas."""
    request.here.require_whole_tenant()
    return answer(await quota_use.use_of(request.here))


@get(
    "/tenant/export",
    opt=needs("owner") | audited("export_tenant"),
    gives=bytes,
    gives_as="application/zip",
)
async def export_tenant(request: Call) -> Stream:
    """Download all that the tenant holds but its secrets, as a ZIP archive."""
    return archive_of(request.here)


@delete("/tenant", opt=needs("owner"))
async def delete_tenant(request: Call, confirm: Confirm = "") -> None:
    """Delete the tenant and all that it holds. Open runs are stopped."""
    await deletion.delete_tenant(request.engine, request.here, confirm)
