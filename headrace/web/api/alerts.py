"""Alerts."""

from litestar import get, put

from headrace.features.administration import editables
from headrace.features.alerts import addresses, production
from headrace.features.alerts.addresses import AlertAddresses, AlertFields, alert_addresses
from headrace.web.api.routing import SOLUTION
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, Cursor, Limit, Page, paginate, respond
from headrace.web.middleware.preconditions import edits


@get(
    SOLUTION + "/alert-addresses",
    opt=needs("viewer") | edits(editables.ALERT_ADDRESSES),
    returns=AlertAddresses,
)
async def get_alert_addresses(request: Request) -> ApiResponse:
    """Read who is alerted about the flows that name nobody."""
    return respond(await alert_addresses(request.here))


@put(
    SOLUTION + "/alert-addresses",
    opt=needs("admin") | edits(editables.ALERT_ADDRESSES),
    accepts=AlertFields,
    returns=AlertAddresses,
)
async def set_alert_addresses(request: Request) -> ApiResponse:
    """Set who is alerted about the flows that name nobody."""
    await addresses.set_for_solution(request.here, (await request.fields(AlertFields)).emails)
    return respond(await alert_addresses(request.here))


@get("/platform/failures", opt=needs("platform_admin"), returns=Page[production.ProductionFailure])
async def list_production_failures(
    request: Request, cursor: Cursor = "", limit: Limit = 100
) -> ApiResponse:
    """List the failures of `production` flows in every tenant, newest first. It takes a platform
    admin's sign-in: an API token belongs to one tenant."""
    found = await production.list_failures(request.platform.db.pool, cursor, limit + 1)
    return paginate(found, limit, dict, lambda failure: failure["id"])
