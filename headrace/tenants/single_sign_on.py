"""Members' sign-in through their tenant's OpenID Connect provider.

Whoever controls a provider can make it vouch for any address. So such a sign-in opens only that
tenant, and nothing here changes an account that exists.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Literal, cast

from pydantic import Field, field_validator
from sqlalchemy.dialects.postgresql import insert
from sqlmodel import col, delete, or_, select, update

from headrace.base.database import Transaction
from headrace.base.emails import is_email
from headrace.base.errors import Conflict, Forbidden, Invalid, NotFound
from headrace.base.names import is_slug, new_id
from headrace.tenants import accounts, audit, invitations, members, oidc
from headrace.tenants.connections.kinds import SettingsModel
from headrace.tenants.grants import Grant, Role
from headrace.tenants.platform import Platform
from headrace.tenants.scope import Person, Scope
from headrace.tenants.tables import FormerMember, Member, SignIn, SignInProvider, Tenant, User

_Line = Annotated[str, Field(min_length=1, max_length=2000, pattern=r"^[ -~]+$")]


class ProviderFields(SettingsModel):
    issuer: _Line
    client_id: _Line
    client_secret: _Line | None = None
    """Without it, the stored one stays, as long as the issuer and the client id do."""
    domains: Annotated[list[str], Field(max_length=50)] = []  # noqa: RUF012
    """People with a verified address at one of these join without an invitation."""
    join_role: Literal["viewer", "operator", "builder"] = "viewer"
    """The role that they get."""
    required: bool = False
    """Only owners may still come in with a password."""

    @field_validator("domains")
    @classmethod
    def _domains(cls, given: list[str]) -> list[str]:
        domains = [each.strip().removeprefix("@").lower() for each in given]
        for domain in domains:
            if not is_email(f"a@{domain}"):
                raise ValueError(f"{domain[:80]!r} is not a domain like example.com")
        return list(dict.fromkeys(domains))


@dataclass(frozen=True, slots=True)
class ProviderEntry:
    tenant: Tenant
    settings: SignInProvider
    provider: oidc.Provider


def redirect_uri(platform: Platform, tenant: str) -> str:
    return f"{platform.base_url}/sso/{tenant}/callback"


async def settings_of(scope: Scope) -> SignInProvider | None:
    scope.require_whole_tenant()
    async with scope.transaction() as tx:
        return await tx.orm.get(SignInProvider, scope.tenant.id)


async def _forget_subjects(tx: Transaction, tenant_id: str) -> None:
    """Clear the subjects and their sign-ins, which mean nothing at another provider or client."""
    for table in (Member, FormerMember):
        await tx.orm.exec(
            update(table).where(col(table.tenant_id) == tenant_id).values(subject=None)
        )
    await tx.orm.exec(delete(SignIn).where(col(SignIn.tenant_id) == tenant_id))


async def save(scope: Scope, fields: ProviderFields) -> SignInProvider:
    scope.require_whole_tenant()
    platform, tenant_id = scope.platform, scope.tenant.id
    issuer = (await oidc.discover(scope.network, fields.issuer))["issuer"]
    async with scope.transaction() as tx:
        await members.lock_members(scope, tx, "owner")
        old = await tx.orm.get(SignInProvider, tenant_id)
        same = old if old and (old.issuer, old.client_id) == (issuer, fields.client_id) else None
        if fields.client_secret:
            secret = platform.cipher.seal(fields.client_secret)
        elif same:
            secret = same.client_secret
        else:
            raise Invalid(
                "Give the client secret for this issuer and client id.", "invalid_request"
            )
        if not same:
            await _forget_subjects(tx, tenant_id)
        values = fields.model_dump(exclude={"client_secret"}) | {"issuer": issuer}
        await audit.record(scope, "save_single_sign_on", issuer, tx, **values)
        row = SignInProvider(tenant_id=tenant_id, client_secret=secret, **values)
        return await tx.orm.merge(row)


async def remove(scope: Scope) -> None:
    async with scope.transaction() as tx:
        await members.lock_members(scope, tx, "owner")
        if (settings := await tx.orm.get(SignInProvider, scope.tenant.id)) is None:
            raise NotFound("This tenant has no single sign-on.")
        query = select(Member).where(Member.tenant_id == scope.tenant.id, Member.role == "owner")
        owners = (await tx.orm.exec(query)).all()
        if owners and all(owner.provider_only for owner in owners):
            message = "No owner could sign in without it. Invite an owner with a password first."
            raise Conflict(message, "last_owner")
        await tx.orm.delete(settings)
        await _forget_subjects(tx, scope.tenant.id)
        await audit.record(scope, "delete_single_sign_on", settings.issuer, tx)


async def find_provider(platform: Platform, slug: str) -> ProviderEntry | None:
    query = select(Tenant, SignInProvider).join(SignInProvider).where(Tenant.slug == slug)
    async with platform.db.service_transaction() as tx:
        found = (await tx.orm.exec(query)).first() if is_slug(slug) else None
    if found is None:
        return None
    tenant, settings = found
    secret, callback = platform.cipher.open(settings.client_secret), redirect_uri(platform, slug)
    return ProviderEntry(
        tenant,
        settings,
        oidc.Provider(settings.issuer, settings.client_id, secret, callback, tenant.id),
    )


async def get_provider(platform: Platform, slug: str) -> ProviderEntry:
    if (entry := await find_provider(platform, slug)) is None:
        raise NotFound(f"There is no single sign-on for {slug[:80]!r}.")
    return entry


async def sign_in_member(
    platform: Platform, entry: ProviderEntry, identity: oidc.VerifiedUser
) -> tuple[Person, bool]:
    """Return the member whom the provider has authenticated, and whether they have just joined."""
    tenant_id = entry.tenant.id
    known = select(User).join(Member).where(Member.tenant_id == tenant_id)
    async with platform.db.service_transaction() as tx:
        await members.lock_tenant(tx, tenant_id)
        user = (await tx.orm.exec(known.where(Member.subject == identity.subject))).first()
        user, joined = (user, False) if user else await _link_or_join(platform, tx, entry, identity)
        await _apply_invitation(platform, tx, entry, user)
    return replace(accounts.person_of(user), only_tenant=tenant_id), joined


async def _apply_invitation(
    platform: Platform, tx: Transaction, entry: ProviderEntry, user: User
) -> None:
    """A member's invitation limits them whichever way they come in. It stays for as long as they
    could still add a password with it."""
    if (invitation := await invitations.pending_for(tx, entry.tenant.id, user.email)) is None:
        return
    member = await tx.orm.get_one(Member, (entry.tenant.id, user.id))
    if await members.narrow_to(tx, member, invitation):
        await members.join(platform, tx, entry.tenant, user, member)
    no_password_way = entry.settings.required and member.role != "owner"
    if no_password_way or invitation.expires_at <= platform.clock.now():
        await tx.orm.delete(invitation)


async def _link_or_join(
    platform: Platform, tx: Transaction, entry: ProviderEntry, identity: oidc.VerifiedUser
) -> tuple[User, bool]:
    tenant_id, email = entry.tenant.id, identity.email
    if not identity.email_verified or not is_email(email):
        message = "The provider did not say that your email address is verified."
        raise Forbidden(message, "unverified_email")
    values = {"id": new_id(), "email": email, "name": identity.name, "platform_admin": False}
    await tx.orm.exec(insert(User).values(values).on_conflict_do_nothing())
    user = (await tx.orm.exec(select(User).where(User.email == email))).one()
    if member := await tx.orm.get(Member, (tenant_id, user.id)):
        if member.subject:
            message = (
                f"The member {email} is someone else at the provider. "
                "An admin can remove that member and invite you."
            )
            raise Forbidden(message, "other_subject")
        member.subject = identity.subject
        return user, False
    member = await _new_member(platform, tx, entry, identity, user)
    member.subject, member.provider_only = identity.subject, True
    await members.join(platform, tx, entry.tenant, user, member)
    return user, True


async def _new_member(
    platform: Platform,
    tx: Transaction,
    entry: ProviderEntry,
    identity: oidc.VerifiedUser,
    user: User,
) -> Member:
    tenant_id = entry.tenant.id
    invitation = await invitations.pending_for(tx, tenant_id, user.email)
    if invitation and invitation.expires_at > platform.clock.now():
        await tx.orm.delete(invitation)
        return members.new_member(tenant_id, user, members.grant_of(invitation))
    same = or_(FormerMember.user_id == user.id, FormerMember.subject == identity.subject)
    former = await tx.orm.exec(
        select(FormerMember).where(FormerMember.tenant_id == tenant_id, same)
    )
    if former.first() or user.email.rpartition("@")[2] not in entry.settings.domains:
        message = f"{user.email} is not a member of {entry.tenant.name}. Ask for an invitation."
        raise Forbidden(message, "not_a_member")
    grant = Grant(cast(Role, entry.settings.join_role))
    if invitation:
        grant &= members.grant_of(invitation)
    return members.new_member(tenant_id, user, grant)
