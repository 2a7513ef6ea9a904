"""Alerts."""

from litestar import get, put
from typing_extensions import TypedDict

from headrace.engine.declarations.fields import Config
from headrace.engine.declarations.recipients import Addresses
from headrace.features.alerts import addresses, production
from headrace.tenants.scope import Scope
from headrace.web.api.solutions import S
from headrace.web.guard import needs
from headrace.web.request import Call
from headrace.web.responses import Answer, Cursor, Limit, Page, answer, page


class AlertFields(Config):
    emails: Addresses
    """With none, alerts go to the tenant's owners and admins."""


class AlertAddresses(TypedDict):
    """`fallback` holds the tenant's owners and admins, who are alerted while `emails` is empty."""

    emails: list[str]
    fallback: list[str]


async def alert_addresses(here: Scope) -> AlertAddresses:
    pool = here.db
    return AlertAddresses(
        emails=await addresses.of_solution(pool, here),
        fallback=await addresses.in_charge(pool, here),
    )


@get(S + "/alert-addresses", opt=needs("viewer"), gives=AlertAddresses)
async def get_alert_addresses(request: Call) -> Answer:
    """Read who is alerted about the flows that name nobody."""
    return answer(await alert_addresses(request.here))


@put(S + "/alert-addresses", opt=needs("admin"), takes=AlertFields, gives=AlertAddresses)
async def set_alert_addresses(request: Call) -> Answer:
    """Set who is alerted about the flows that name nobody."""
    await addresses.set_for_solution(request.here, (await request.fields(AlertFields)).emails)
    return answer(await alert_addresses(request.here))


@get("/platform/failures", opt=needs("platform_admin"), gives=Page[production.ProductionFailure])
async def list_production_failures(
    request: Call, cursor: Cursor = "", limit: Limit = 100
) -> Answer:
    """List the failures of `production` flows in every tenant, newest first. It takes a platform
    admin's sign-in: an API token belongs to one tenant."""
    found = await production.list_failures(request.engine.platform.db.pool, cursor, limit + 1)
    return page(found, limit, dict, lambda failure: failure["id"])
