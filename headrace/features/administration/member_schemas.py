"""Request and response schemas for members, invitations and single sign-on."""

from typing_extensions import TypedDict

from headrace.base.data import Json
from headrace.base.times import to_datetime
from headrace.engine.declarations.fields import Config, Timestamp
from headrace.features.mail.account_mail import send_invitation
from headrace.tenants import invitations, members, single_sign_on, tables
from headrace.tenants.grants import Limit as SolutionRole
from headrace.tenants.scope import Role, Scope


class RoleFields(Config):
    role: Role
    solutions: dict[str, SolutionRole] = {}  # noqa: RUF012
    """A lower role, or `none`, by Solution slug. `*` is every other Solution, future ones too."""


class InvitationFields(RoleFields):
    email: str


class MemberBase(TypedDict):
    id: str
    email: str
    role: Role
    solutions: dict[str, SolutionRole]


class Member(MemberBase):
    name: str
    two_step: bool
    single_sign_on_only: bool
    address_unproved: bool
    """The account was made with a link that an admin passed on, who may know its password."""
    joined_at: Timestamp


class Invitation(MemberBase):
    expires_at: Timestamp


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


def _roles(row: tables.Member | tables.Invitation, slugs: dict[str, str]) -> dict[str, Json]:
    return {"role": row.role, "solutions": members.shown_limits(row, slugs)}


def serialize_member(
    member: tables.Member, user: tables.User, slugs: dict[str, str]
) -> dict[str, Json]:
    return {"id": user.id, "email": user.email, "name": user.name} | {
        **_roles(member, slugs),
        "two_step": bool(user.totp_secret) and not member.provider_only,
        "single_sign_on_only": member.provider_only,
        "address_unproved": user.vouched_by == member.tenant_id,
        "joined_at": to_datetime(member.created_at),
    }


def serialize_invitation(row: tables.Invitation, slugs: dict[str, str]) -> dict[str, Json]:
    return {
        "id": row.id,
        "email": row.email,
        **_roles(row, slugs),
        "expires_at": to_datetime(row.expires_at),
    }


async def deliver_invitation(
    scope: Scope, invitation: tables.Invitation, link: str
) -> dict[str, Json]:
    """Email it. The link can create an account, so it is returned only if the email fails."""
    if reason := await send_invitation(scope, invitation, link):
        await invitations.mark_link_shown(scope, invitation)
    shown = serialize_invitation(invitation, await members.slugs_by_id(scope))
    return shown | {"not_sent": reason, "url": reason and link}


async def invite(scope: Scope, fields: InvitationFields) -> dict[str, Json]:
    async with scope.transaction() as tx:
        made = await invitations.invite(scope, tx, fields.email, fields.role, fields.solutions)
    return await deliver_invitation(scope, *made)


def provider_urls(scope: Scope) -> dict[str, str]:
    back = single_sign_on.redirect_uri(scope.platform, scope.tenant.slug)
    return {"redirect_uri": back, "sign_in_url": back.removesuffix("/callback")}
