"""Request and response schemas for tenants, Solutions and the audit log."""

from dataclasses import replace
from decimal import Decimal
from typing import Annotated

from pydantic import AfterValidator, Field
from typing_extensions import TypedDict

from headrace.base import data
from headrace.base.data import Json
from headrace.base.network.addresses import checked_entries
from headrace.base.times import iso
from headrace.engine.declarations.fields import Config, Timestamp
from headrace.features.retention import pruner
from headrace.tenants import audit, invitations, solutions
from headrace.tenants.platform import Platform
from headrace.tenants.scope import Person, Scope
from headrace.tenants.tables import AuditEntry


class RetentionFields(Config):
    days: int = Field(ge=1, le=pruner.MAX_DAYS)
    """How long a run is kept after it has ended."""


class SolutionFields(Config):
    name: str | None = None
    """Without it, a Solution keeps its name, and a new one is named after its slug."""


class Solution(TypedDict):
    slug: str
    name: str


_Count = Annotated[int, Field(ge=1, le=1_000_000_000)]


class OwnerFields(Config):
    owner: str
    """The email address that the invitation is for."""


class TenantFields(OwnerFields):
    name: str


class NewTenant(TypedDict):
    slug: str
    invite_url: str


class QuotaFields(Config):
    """A quota that is null or left out is unlimited."""

    runs_executing: _Count | None = None
    runs_queued: _Count | None = None
    storage_mb: _Count | None = None
    ai_spend: Annotated[Decimal, Field(ge=0, le=1_000_000_000, decimal_places=6)] | None = None
    """US dollars per calendar month."""


class HostFields(Config):
    hosts: Annotated[list[str], AfterValidator(checked_entries)] = Field([], max_length=200)
    """Private hosts that this tenant's flows may reach, written as in `HEADRACE_ALLOW_HOSTS`."""
    server_hosts: bool
    """Whether they may also reach those in `HEADRACE_ALLOW_HOSTS`."""


async def create_for_owner(platform: Platform, admin: Person, fields: TenantFields) -> NewTenant:
    async with platform.db.service_transaction() as tx:
        scope = await solutions.create_tenant(platform, tx, fields.name)
        scope = replace(scope, person=admin, within=None)
        link = invitations.invite_first_owner(scope, tx, fields.owner)
        await audit.record(scope, "create_tenant", scope.tenant.slug, tx, owner=fields.owner)
    return NewTenant(slug=scope.tenant.slug, invite_url=link)


async def reinvite_owner(scope: Scope, fields: OwnerFields) -> NewTenant:
    link = await invitations.reinvite_first_owner(scope, fields.owner)
    return NewTenant(slug=scope.tenant.slug, invite_url=link)


class AuditItem(TypedDict):
    """`confirmed` is false while the request is running, and stays false if it was interrupted."""

    id: str
    at: Timestamp
    actor: str
    action: str
    solution: str
    target: str
    details: dict[str, Json]
    confirmed: bool
    token_id: str | None
    """The API token that acted."""


def serialize_audit_entry(entry: AuditEntry) -> dict[str, Json]:
    fields = {name: getattr(entry, name) for name in AuditItem.__annotations__}
    return fields | {"at": iso(entry.at), "details": data.decode(entry.details)}
