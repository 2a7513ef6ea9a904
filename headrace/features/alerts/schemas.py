"""Request and response schemas for alert addresses."""

from typing_extensions import TypedDict

from headrace.engine.declarations.fields import Config
from headrace.engine.declarations.recipients import Addresses
from headrace.features.alerts import addresses
from headrace.tenants.scope import Scope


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
