"""The response schema of an Identity, and the audited changes that the API and pages make."""

from datetime import datetime

from typing_extensions import TypedDict

from headrace.base.data import Json
from headrace.base.errors import Invalid, Refusal
from headrace.base.network.guard import NetworkError
from headrace.base.times import to_datetime
from headrace.engine.flows.resources import ResourceService, ResourceShape
from headrace.features.identities import domains, fields, members, methods, store, tables
from headrace.tenants import audit
from headrace.tenants.scope import Scope


class Provider(TypedDict):
    issuer: str
    client_id: str


class SignInError(TypedDict):
    message: str
    at: datetime
    run_id: str | None


class Identity(ResourceShape):
    name: str
    sign_in_flow: str | None
    email_links: bool
    oidc: Provider | None
    return_urls: list[str]
    sign_in_url: str
    redirect_uri: str
    trouble: SignInError | None


def _serialize(scope: Scope, row: tables.Identity) -> dict[str, Json]:
    trouble = {"message": row.trouble, "at": to_datetime(row.trouble_at), "run_id": row.trouble_run}
    return row.model_dump(include={"name", "sign_in_flow", "email_links", "return_urls"}) | {
        "oidc": row.issuer and Provider(issuer=row.issuer, client_id=row.client_id),
        "sign_in_url": store.sign_in_url(scope, row),
        "redirect_uri": methods.redirect_uri(scope, row),
        "trouble": trouble if row.trouble else None,
    }


IDENTITIES = ResourceService(tables.Identity, _serialize, Identity)


async def identity_choices(scope: Scope) -> list[tuple[str, str]]:
    return [(item["slug"], item["name"]) for item in await IDENTITIES.list(scope)]


async def save_member(
    scope: Scope, identity: tables.Identity, given: fields.MemberFields
) -> fields.Provisioned:
    async with scope.platform.db.transaction() as tx:
        created = await members.provision(tx, scope, identity, given)
    target, tags = f"{identity.slug}/{given.email}", ", ".join(created["member"]["tags"])
    await audit.record(scope, "save_identity_member", target, tags=tags)
    return created


async def delete_member(scope: Scope, identity: tables.Identity, member_id: str) -> fields.Member:
    async with scope.transaction() as tx:
        member = await members.remove_member(tx, identity, member_id)
    await audit.record(scope, "delete_identity_member", f"{identity.slug}/{member['email']}")
    return member


def parse_domain(written: str) -> str:
    try:
        return fields.normalize_domain(written)
    except ValueError as error:
        raise Invalid(f"{error}.", "invalid_domain") from None


async def check_domain(scope: Scope, identity: tables.Identity, domain: str) -> fields.DomainStatus:
    platform = scope.platform
    status = await domains.get_domain(platform.db.pool, identity, parse_domain(domain))
    try:
        return await domains.verify(platform, identity, status)
    except NetworkError as error:
        raise Refusal(error.message, error.code) from None
