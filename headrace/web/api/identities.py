"""Identities, with their members and domains."""

from typing import Annotated

from litestar import delete, get, post, put
from litestar.params import FromPath, QueryParameter

from headrace.features.administration import editables
from headrace.features.identities import domains, fields, members, schemas, store, tables
from headrace.web.api.routing import item_path, resource_routes
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, Cursor, Limit, Page, paginate, respond
from headrace.web.middleware.preconditions import edits

_ONE = item_path(schemas.IDENTITIES)
ROUTES = resource_routes(schemas.IDENTITIES, __name__, delete_role="admin")
_MEMBERS, _DOMAINS = _ONE + "/members", _ONE + "/domains"
_MEMBER, _DOMAIN = _MEMBERS + "/{member_id:str}", _DOMAINS + "/{domain:str}"


@put(
    _ONE,
    opt=needs("admin") | edits(editables.IDENTITY),
    accepts=fields.IdentityFields,
    returns=schemas.Identity,
)
async def save_identity(request: Request, slug: FromPath[str]) -> ApiResponse:
    """Create an Identity, or replace its settings."""
    await store.save_identity(request.here, slug, await request.fields(fields.IdentityFields))
    return respond(await schemas.IDENTITIES.read(request.here, slug))


@get(_MEMBERS, opt=needs("viewer"), returns=Page[fields.Member])
async def list_identity_members(
    request: Request,
    tag: Annotated[list[str] | None, QueryParameter(description="Only those who have it.")] = None,
    q: Annotated[str, QueryParameter(description="Part of an address, name or tag.")] = "",
    cursor: Cursor = "",
    limit: Limit = 100,
) -> ApiResponse:
    """List an Identity's members, by address."""
    pool, identity = request.here.db, await request.resource(tables.Identity)
    found = await members.find_members(pool, identity, tag or [], cursor, limit + 1, q)
    return paginate(found, limit, dict, lambda member: member["email"])


@post(
    _MEMBERS,
    opt=needs("admin") | edits(editables.IDENTITY_MEMBER),
    accepts=fields.MemberFields,
    returns=fields.Provisioned,
    status_code=200,
)
async def save_identity_member(request: Request) -> ApiResponse:
    """Create or update the member with this address. A change of tags holds at once."""
    identity = await request.resource(tables.Identity)
    given = await request.fields(fields.MemberFields)
    return respond(await schemas.save_member(request.here, identity, given))


@get(_MEMBER, opt=needs("viewer") | edits(editables.IDENTITY_MEMBER), returns=fields.Member)
async def get_identity_member(request: Request, member_id: FromPath[str]) -> ApiResponse:
    """Read a member of an Identity."""
    identity = await request.resource(tables.Identity)
    return respond(await members.get_member(request.here.db, identity, member_id))


@delete(_MEMBER, opt=needs("admin") | edits(editables.IDENTITY_MEMBER))
async def delete_identity_member(request: Request, member_id: FromPath[str]) -> None:
    """Remove a member and end their sign-ins. A verified domain does not let them back in."""
    identity = await request.resource(tables.Identity)
    await schemas.delete_member(request.here, identity, member_id)


@get(_DOMAINS, opt=needs("viewer"), returns=Page[fields.DomainStatus])
async def list_identity_domains(
    request: Request, cursor: Cursor = "", limit: Limit = 100
) -> ApiResponse:
    """List an Identity's domains, each with the DNS record that verifies it."""
    pool, identity = request.here.db, await request.resource(tables.Identity)
    found = await domains.list_domains(pool, identity, cursor, limit + 1)
    return paginate(found, limit, dict, lambda claim: claim["domain"])


@put(_DOMAIN, opt=needs("admin"), returns=fields.DomainStatus)
async def add_identity_domain(request: Request, domain: FromPath[str]) -> ApiResponse:
    """Add a domain, and get the DNS record to publish."""
    pool, identity = request.here.db, await request.resource(tables.Identity)
    return respond(await domains.add_domain(pool, identity, schemas.parse_domain(domain)))


@post(_DOMAIN + "/verify", opt=needs("admin"), returns=fields.DomainStatus, status_code=200)
async def verify_identity_domain(request: Request, domain: FromPath[str]) -> ApiResponse:
    """Look for a domain's DNS record. While it is verified, anyone there can join."""
    identity = await request.resource(tables.Identity)
    return respond(await schemas.check_domain(request.here, identity, domain))


@delete(_DOMAIN, opt=needs("admin"))
async def delete_identity_domain(request: Request, domain: FromPath[str]) -> None:
    """Remove a domain. Those who have joined through it stay members."""
    pool, identity = request.here.db, await request.resource(tables.Identity)
    await domains.remove_domain(pool, identity, schemas.parse_domain(domain))
