"""Members, invitations and single sign-on."""

from litestar import delete, get, post, put
from litestar.params import FromPath

from headrace.base.errors import NotFound
from headrace.features.administration import editables
from headrace.features.administration.member_schemas import (
    Invitation,
    InvitationFields,
    Member,
    RoleFields,
    SentInvitation,
    SingleSignOn,
    deliver_invitation,
    invite,
    provider_urls,
    serialize_invitation,
    serialize_member,
)
from headrace.tenants import invitations, members, single_sign_on, tables
from headrace.tenants.scope import Scope
from headrace.tenants.single_sign_on import ProviderFields
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, Cursor, Limit, Page, paginate, respond
from headrace.web.middleware.preconditions import edits

MEMBER = "/members/{member_id:str}"
INVITATION = "/invitations/{invitation_id:str}"


@get("/members", opt=needs("admin"), returns=Page[Member])
async def list_members(request: Request, cursor: Cursor = "", limit: Limit = 100) -> ApiResponse:
    """List the members, by email address."""
    everyone = sorted(await members.members_of(request.here), key=lambda each: each[1].email)
    found = [each for each in everyone if each[1].email > cursor]
    slugs = await members.slugs_by_id(request.here)
    return paginate(
        found, limit, lambda each: serialize_member(*each, slugs), lambda each: each[1].email
    )


@get(MEMBER, opt=needs("admin") | edits(editables.MEMBER), returns=Member)
async def get_member(request: Request, member_id: FromPath[str]) -> ApiResponse:
    """Read a member."""
    found = await members.get_member(request.here, member_id)
    return respond(serialize_member(*found, await members.slugs_by_id(request.here)))


@put(MEMBER, opt=needs("admin") | edits(editables.MEMBER), accepts=RoleFields, returns=Member)
async def change_role(request: Request, member_id: FromPath[str]) -> ApiResponse:
    """Set a member's role, and replace their roles by Solution."""
    await members.get_member(request.here, member_id)
    fields, slugs = await request.fields(RoleFields), await members.slugs_by_id(request.here)
    changed = await members.change_role(request.here, member_id, fields.role, fields.solutions)
    return respond(serialize_member(*changed, slugs))


@delete(MEMBER, opt=needs("admin") | edits(editables.MEMBER))
async def remove_member(request: Request, member_id: FromPath[str]) -> None:
    """Remove a member, with their API tokens, invitations and personal secrets."""
    await members.remove(request.here, member_id)


@post("/leave", opt=needs("viewer"), status_code=204)
async def leave_tenant(request: Request) -> None:
    """Leave the tenant. For a person who is signed in."""
    await members.leave(request.here)


@get("/invitations", opt=needs("admin"), returns=Page[Invitation])
async def list_invitations(
    request: Request, cursor: Cursor = "", limit: Limit = 100
) -> ApiResponse:
    """List the invitations that nobody has accepted, oldest first."""
    found = [each for each in await invitations.invitations_of(request.here) if each.id > cursor]
    slugs = await members.slugs_by_id(request.here)
    return paginate(
        found, limit, lambda each: serialize_invitation(each, slugs), lambda each: each.id
    )


@post("/invitations", opt=needs("admin"), accepts=InvitationFields, returns=SentInvitation)
async def invite_member(request: Request) -> ApiResponse:
    """Invite someone by email. This replaces an earlier invitation to the same address."""
    return respond(await invite(request.here, await request.fields(InvitationFields)), 201)


@post(INVITATION + "/resend", opt=needs("admin"), returns=SentInvitation, status_code=200)
async def resend_invitation(request: Request, invitation_id: FromPath[str]) -> ApiResponse:
    """Send a new link. The earlier one stops working."""
    invitation, link = await invitations.resend(request.here, invitation_id)
    return respond(await deliver_invitation(request.here, invitation, link))


@delete(INVITATION, opt=needs("admin"))
async def revoke_invitation(request: Request, invitation_id: FromPath[str]) -> None:
    """Revoke an invitation."""
    await invitations.revoke(request.here, invitation_id)


def _provider_response(scope: Scope, settings: tables.SignInProvider) -> ApiResponse:
    public = settings.model_dump(exclude={"tenant_id", "client_secret"})
    return respond(public | provider_urls(scope))


@get("/single-sign-on", opt=needs("admin") | edits(editables.SINGLE_SIGN_ON), returns=SingleSignOn)
async def get_single_sign_on(request: Request) -> ApiResponse:
    """Read the tenant's OpenID Connect provider, without its secret."""
    if (settings := await single_sign_on.settings_of(request.here)) is None:
        raise NotFound("This tenant has no single sign-on.")
    return _provider_response(request.here, settings)


@put(
    "/single-sign-on",
    opt=needs("owner") | edits(editables.SINGLE_SIGN_ON),
    accepts=ProviderFields,
    returns=SingleSignOn,
)
async def save_single_sign_on(request: Request) -> ApiResponse:
    """Set the tenant's OpenID Connect provider."""
    fields = await request.fields(ProviderFields)
    return _provider_response(request.here, await single_sign_on.save(request.here, fields))


@delete("/single-sign-on", opt=needs("owner") | edits(editables.SINGLE_SIGN_ON))
async def delete_single_sign_on(request: Request) -> None:
    """Remove the provider, and end the sign-ins that it made."""
    await single_sign_on.remove(request.here)
