"""Identities, with their members and domains."""

from datetime import datetime
from typing import Annotated

from litestar import delete, get, post, put
from litestar.params import FromPath, QueryParameter
from typing_extensions import TypedDict

from headrace.base.data import Json
from headrace.base.errors import Invalid, Refusal
from headrace.base.network.guard import NetworkError
from headrace.base.times import to_datetime
from headrace.features.identities import domains, members, providers, store, tables
from headrace.features.identities.fields import IdentityFields, MemberFields, plain_domain
from headrace.features.identities.shapes import Claim, Member, Provisioned
from headrace.tenants import audit
from headrace.tenants.scope import Scope
from headrace.web.guard import needs
from headrace.web.request import Call
from headrace.web.resources import ResourceApi, ResourceShape
from headrace.web.responses import Answer, Cursor, Limit, Page, answer, page


class Provider(TypedDict):
    issuer: str
    client_id: str


class Trouble(TypedDict):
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
    trouble: Trouble | None


def _shown(scope: Scope, row: tables.Identity) -> dict[str, Json]:
    trouble = {"message": row.trouble, "at": to_datetime(row.trouble_at), "run_id": row.trouble_run}
    return row.model_dump(include={"name", "sign_in_flow", "email_links", "return_urls"}) | {
        "oidc": row.issuer and Provider(issuer=row.issuer, client_id=row.client_id),
        "sign_in_url": store.sign_in_url(scope, row),
        "redirect_uri": providers.redirect_uri(scope, row),
        "trouble": trouble if row.trouble else None,
    }


IDENTITIES = ResourceApi(tables.Identity, _shown, Identity, deletes="admin")
list_identities, get_identity, delete_identity = IDENTITIES.routes()
_MEMBERS, _DOMAINS = IDENTITIES.one + "/members", IDENTITIES.one + "/domains"
_MEMBER, _DOMAIN = _MEMBERS + "/{member_id:str}", _DOMAINS + "/{domain:str}"


async def identity_of(request: Call) -> tables.Identity:
    return await request.here.read(tables.Identity, request.path_params["slug"])


async def identity_choices(scope: Scope) -> list[tuple[str, str]]:
    """For a select."""
    return [(item["slug"], item["name"]) for item in await IDENTITIES.list(scope)]


async def keep_member(request: Call, given: MemberFields) -> Provisioned:
    here, identity = request.here, await identity_of(request)
    async with here.platform.db.transaction() as tx:
        made = await members.provision(tx, here, identity, given)
    target, tags = f"{identity.slug}/{given.email}", ", ".join(made["member"]["tags"])
    await audit.record(here, "save_identity_member", target, tags=tags)
    return made


async def drop_member(request: Call, member_id: str) -> Member:
    here, identity = request.here, await identity_of(request)
    member = await members.remove_member(here.db, identity, member_id)
    await audit.record(here, "delete_identity_member", f"{identity.slug}/{member['email']}")
    return member


def domain_named(written: str) -> str:
    try:
        return plain_domain(written)
    except ValueError as fault:
        raise Invalid(f"{fault}.", "invalid_domain") from None


async def look_up(request: Call, domain: str) -> Claim:
    platform, identity = request.here.platform, await identity_of(request)
    claim = await domains.get_domain(platform.db.pool, identity, domain_named(domain))
    try:
        return await domains.verify(platform, identity, claim)
    except NetworkError as fault:
        raise Refusal(fault.message, fault.code) from None


@put(IDENTITIES.one, opt=needs("admin"), takes=IdentityFields, gives=Identity)
async def save_identity(request: Call, slug: FromPath[str]) -> Answer:
    """Create an Identity, or replace its settings."""
    await store.save_identity(request.here, slug, await request.fields(IdentityFields))
    return answer(await IDENTITIES.read(request.here, slug))


@get(_MEMBERS, opt=needs("viewer"), gives=Page[Member])
async def list_identity_members(
    request: Call,
    tag: Annotated[list[str] | None, QueryParameter(description="Only those who have it.")] = None,
    q: Annotated[str, QueryParameter(description="Part of an address, name or tag.")] = "",
    cursor: Cursor = "",
    limit: Limit = 100,
) -> Answer:
    """List an Identity's members, by address."""
    pool, identity = request.here.db, await identity_of(request)
    found = await members.find_members(pool, identity, tag or [], cursor, limit + 1, q)
    return page(found, limit, dict, lambda member: member["email"])


@post(_MEMBERS, opt=needs("admin"), takes=MemberFields, gives=Provisioned, status_code=200)
async def save_identity_member(request: Call) -> Answer:
    """Create or update the member with this address. A change of tags holds at once."""
    return answer(await keep_member(request, await request.fields(MemberFields)))


@get(_MEMBER, opt=needs("viewer"), gives=Member)
async def get_identity_member(request: Call, member_id: FromPath[str]) -> Answer:
    """Read a member of an Identity."""
    pool = request.here.db
    return answer(await members.get_member(pool, await identity_of(request), member_id))


@delete(_MEMBER, opt=needs("admin"))
async def delete_identity_member(request: Call, member_id: FromPath[str]) -> None:
    """Remove a member and end their sign-ins. A verified domain does not let them back in."""
    await drop_member(request, member_id)


@get(_DOMAINS, opt=needs("viewer"), gives=Page[Claim])
async def list_identity_domains(request: Call, cursor: Cursor = "", limit: Limit = 100) -> Answer:
    """List an Identity's domains, each with the DNS record that verifies it."""
    pool, identity = request.here.db, await identity_of(request)
    found = await domains.list_domains(pool, identity, cursor, limit + 1)
    return page(found, limit, dict, lambda claim: claim["domain"])


@put(_DOMAIN, opt=needs("admin"), gives=Claim)
async def add_identity_domain(request: Call, domain: FromPath[str]) -> Answer:
    """Add a domain, and get the DNS record to publish."""
    pool, identity = request.here.db, await identity_of(request)
    return answer(await domains.add_domain(pool, identity, domain_named(domain)))


@post(_DOMAIN + "/verify", opt=needs("admin"), gives=Claim, status_code=200)
async def verify_identity_domain(request: Call, domain: FromPath[str]) -> Answer:
    """Look for a domain's DNS record. While it is verified, anyone there can join."""
    return answer(await look_up(request, domain))


@delete(_DOMAIN, opt=needs("admin"))
async def delete_identity_domain(request: Call, domain: FromPath[str]) -> None:
    """Remove a domain. Those who have joined through it stay members."""
    pool, identity = request.here.db, await identity_of(request)
    await domains.remove_domain(pool, identity, domain_named(domain))
