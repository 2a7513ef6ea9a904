"""Members, invitations and single sign-on."""

from litestar import delete, get, post, put
from litestar.params import FromPath
from typing_extensions import TypedDict

from headrace.base.data import Json
from headrace.base.errors import NotFound
from headrace.base.times import to_datetime
from headrace.engine.declarations.fields import Config
from headrace.features.mail.account_mail import send_invitation
from headrace.tenants import invitations, members, single_sign_on, tables
from headrace.tenants.scope import Limit as SolutionRole
from headrace.tenants.scope import Role, Scope
from headrace.tenants.single_sign_on import ProviderFields
from headrace.web.guard import needs
from headrace.web.request import Call
from headrace.web.responses import Answer, Cursor, Limit, Moment, Page, answer, page

MEMBER = "/members/{member_id:str}"
INVITATION = "/invitations/{invitation_id:str}"


class RoleFields(Config):
    role: Role
    solutions: dict[str, SolutionRole] = {}  # noqa: RUF012
    """A lower role, or `none`, by Solution slug. `*` is every other Solution, future ones too."""


class InvitationFields(RoleFields):
    email: str


class Holder(TypedDict):
    id: str
    email: str
    role: Role
    solutions: dict[str, SolutionRole]


class Member(Holder):
    name: str
    two_step: bool
    single_sign_on_only: bool
    address_unproved: bool
    """The account was made with a link that an admin passed on, who may know its password."""
    joined_at: Moment


class Invitation(Holder):
    expires_at: Moment


class SentInvitation(Invitation):
    not_sent: str | None
    """Why the email did not go out."""
    url: str | None
    """The link to pass on yourself, if the email did not go out."""


class SingleSignOn(TypedDict):
    issuer: str
    client_id: str
    domains: list[str]
    join_role: Role
    required: bool
    redirect_uri: str
    sign_in_url: str


def _holder(row: tables.Member | tables.Invitation, slugs: dict[str, str]) -> dict[str, Json]:
    return {"role": row.role, "solutions": members.shown_limits(row, slugs)}


def shown_member(
    member: tables.Member, user: tables.User, slugs: dict[str, str]
) -> dict[str, Json]:
    return {"id": user.id, "email": user.email, "name": user.name} | {
        **_holder(member, slugs),
        "two_step": bool(user.totp_secret) and not member.provider_only,
        "single_sign_on_only": member.provider_only,
        "address_unproved": user.vouched_by == member.tenant_id,
        "joined_at": to_datetime(member.created_at),
    }


def shown_invitation(row: tables.Invitation, slugs: dict[str, str]) -> dict[str, Json]:
    return {
        "id": row.id,
        "email": row.email,
        **_holder(row, slugs),
        "expires_at": to_datetime(row.expires_at),
    }


async def sent(scope: Scope, invitation: tables.Invitation, link: str) -> dict[str, Json]:
    """Whoever has the link can make an account for that address, so it is shown only at need."""
    if reason := await send_invitation(scope, invitation, link):
        await invitations.pass_on(scope, invitation)
    shown = shown_invitation(invitation, await members.slugs_by_id(scope))
    return shown | {"not_sent": reason, "url": reason and link}


async def invited(scope: Scope, fields: InvitationFields) -> dict[str, Json]:
    async with scope.transaction() as tx:
        made = await invitations.invite(scope, tx, fields.email, fields.role, fields.solutions)
    return await sent(scope, *made)


@get("/members", opt=needs("admin"), gives=Page[Member])
async def list_members(request: Call, cursor: Cursor = "", limit: Limit = 100) -> Answer:
    """List the members, by email address."""
    everyone = sorted(await members.members_of(request.here), key=lambda each: each[1].email)
    found = [each for each in everyone if each[1].email > cursor]
    slugs = await members.slugs_by_id(request.here)
    return page(found, limit, lambda each: shown_member(*each, slugs), lambda each: each[1].email)


@put(MEMBER, opt=needs("admin"), takes=RoleFields, gives=Member)
async def change_role(request: Call, member_id: FromPath[str]) -> Answer:
    """Set a member's role, and replace their roles by Solution."""
    await members.get_member(request.here, member_id)
    fields, slugs = await request.fields(RoleFields), await members.slugs_by_id(request.here)
    changed = await members.change_role(request.here, member_id, fields.role, fields.solutions)
    return answer(shown_member(*changed, slugs))


@delete(MEMBER, opt=needs("admin"))
async def remove_member(request: Call, member_id: FromPath[str]) -> None:
    """Remove a member, with their API tokens, invitations and personal secrets."""
    await members.remove(request.here, member_id)


@post("/leave", opt=needs("viewer"), status_code=204)
async def leave_tenant(request: Call) -> None:
    """Leave the tenant. For a person who is signed in."""
    await members.leave(request.here)


@get("/invitations", opt=needs("admin"), gives=Page[Invitation])
async def list_invitations(request: Call, cursor: Cursor = "", limit: Limit = 100) -> Answer:
    """List the invitations that nobody has accepted, oldest first."""
    found = [each for each in await invitations.invitations_of(request.here) if each.id > cursor]
    slugs = await members.slugs_by_id(request.here)
    return page(found, limit, lambda each: shown_invitation(each, slugs), lambda each: each.id)


@post("/invitations", opt=needs("admin"), takes=InvitationFields, gives=SentInvitation)
async def invite_member(request: Call) -> Answer:
    """Invite someone by email. This replaces an earlier invitation to the same address."""
    return answer(await invited(request.here, await request.fields(InvitationFields)), 201)


@post(INVITATION + "/resend", opt=needs("admin"), gives=SentInvitation, status_code=200)
async def resend_invitation(request: Call, invitation_id: FromPath[str]) -> Answer:
    """Send a new link. The earlier one stops working."""
    return answer(await sent(request.here, *await invitations.resend(request.here, invitation_id)))


@delete(INVITATION, opt=needs("admin"))
async def revoke_invitation(request: Call, invitation_id: FromPath[str]) -> None:
    """Revoke an invitation."""
    await invitations.revoke(request.here, invitation_id)


def addresses_of_provider(scope: Scope) -> dict[str, str]:
    back = single_sign_on.redirect_uri(scope.platform, scope.tenant.slug)
    return {"redirect_uri": back, "sign_in_url": back.removesuffix("/callback")}


def _shown_provider(scope: Scope, settings: tables.SignInProvider) -> Answer:
    public = settings.model_dump(exclude={"tenant_id", "client_secret"})
    return answer(public | addresses_of_provider(scope))


@get("/single-sign-on", opt=needs("admin"), gives=SingleSignOn)
async def get_single_sign_on(request: Call) -> Answer:
    """Read the tenant's OpenID Connect provider, without its secret."""
    if (settings := await single_sign_on.settings_of(request.here)) is None:
        raise NotFound("This tenant has no single sign-on.")
    return _shown_provider(request.here, settings)


@put("/single-sign-on", opt=needs("owner"), takes=ProviderFields, gives=SingleSignOn)
async def save_single_sign_on(request: Call) -> Answer:
    """Set the tenant's OpenID Connect provider."""
    fields = await request.fields(ProviderFields)
    return _shown_provider(request.here, await single_sign_on.save(request.here, fields))


@delete("/single-sign-on", opt=needs("owner"))
async def delete_single_sign_on(request: Call) -> None:
    """Remove the provider, and end the sign-ins that it made."""
    await single_sign_on.remove(request.here)
