"""One-time links: a new server's set-up link, and invitations to a tenant."""

import secrets
from typing import Literal, NamedTuple, TypeAlias

from sqlmodel import col, delete, or_, select, update

from headrace.base.database import Transaction
from headrace.base.errors import Conflict, Invalid, NotFound
from headrace.base.names import digest, is_id
from headrace.tenants import accounts, audit, members
from headrace.tenants.platform import Platform
from headrace.tenants.scope import Role, Scope
from headrace.tenants.tables import Invitation, Member, Tenant, User

DAYS = 7
_LIMIT = (200, 3600)
_SET_UP = col(Invitation.tenant_id).is_(None)

Proof: TypeAlias = Literal["new_account", "first_password", "password", "new_password", "reset"]
"""What accepting takes: making an account; choosing a password for one that has none; its
password; that and a new one; or a password reset first."""


class Described(NamedTuple):
    invitation: Invitation
    tenant: Tenant
    user: User | None
    proof: Proof


def _new_link(
    platform: Platform, tx: Transaction, invitation: Invitation, passed_on: bool = False
) -> str:
    """Save the invitation with a new token, which replaces any earlier one, and return its link."""
    token = secrets.token_urlsafe(32)
    invitation.digest, invitation.expires_at = digest(token), platform.clock.after(days=DAYS)
    invitation.passed_on = passed_on
    tx.orm.add(invitation)
    return f"{platform.base_url}/{'invite' if invitation.tenant_id else 'setup'}/{token}"


async def set_up_link(platform: Platform) -> str | None:
    """Return a new set-up link, or None once the server has a platform admin."""
    async with platform.db.service_transaction() as tx:
        if (await tx.orm.exec(select(User.id).where(col(User.platform_admin)))).first():
            return None
        return _new_link(platform, tx, Invitation(digest=b""))


def invite_first_owner(scope: Scope, tx: Transaction, email: str) -> str:
    """Return the link for a new tenant's owner. It counts as proof of the address only if it comes
    from the command line, which can reset any password anyway."""
    invitation = Invitation(
        digest=b"", tenant_id=scope.tenant.id, email=accounts.checked_email(email)
    )
    return _new_link(scope.platform, tx, invitation, passed_on=scope.person is not None)


async def has_owner(tx: Transaction, tenant_id: str) -> bool:
    owners = select(Member).filter_by(tenant_id=tenant_id, role="owner")
    return (await tx.orm.exec(owners)).first() is not None


async def first_owners_address(scope: Scope) -> str | None:
    """Whom a tenant waits for as its owner, which may be nobody. None once it has an owner."""
    invited = select(Invitation.email).filter_by(tenant_id=scope.tenant.id, role="owner")
    async with scope.transaction() as tx:
        if await has_owner(tx, scope.tenant.id):
            return None
        return (await tx.orm.exec(invited)).first() or ""


async def reinvite_first_owner(scope: Scope, email: str) -> str:
    """Replace the link of a tenant that has no owner yet. After that, its owners decide."""
    email = accounts.checked_email(email)
    async with scope.transaction() as tx:
        await members.lock_tenant(tx, scope.tenant.id)
        if await has_owner(tx, scope.tenant.id):
            raise Conflict("This tenant has an owner, who can invite others.", "has_owner")
        replaced = or_(col(Invitation.role) == "owner", col(Invitation.email) == email)
        await tx.orm.exec(delete(Invitation).filter_by(tenant_id=scope.tenant.id).where(replaced))
        await audit.record(scope, "invite_member", email, tx, role="owner", solutions={})
        return invite_first_owner(scope, tx, email)


async def pending_for(tx: Transaction, tenant_id: str, email: str) -> Invitation | None:
    query = select(Invitation).where(Invitation.tenant_id == tenant_id, Invitation.email == email)
    return (await tx.orm.exec(query.with_for_update())).first()


async def invite(
    scope: Scope, tx: Transaction, email: str, role: Role, solutions: members.Limits
) -> tuple[Invitation, str]:
    """Return the invitation and its link. It replaces an earlier one to the same address.

    A member who joined by single sign-on is invited so that they can use a password too. Their
    invitation gives no more than they have.
    """
    email, tenant_id = accounts.checked_email(email), scope.tenant.id
    await members.lock_members(scope, tx, role)
    grant = await members.checked_grant(scope, tx, role, solutions)
    user = await accounts.find_user(tx, email)
    if user and (member := await tx.orm.get(Member, (tenant_id, user.id))):
        if not member.provider_only:
            raise Conflict(f"{email} is a member already.", "already_member")
        members.require_rank(scope, member)
        if member.role == "owner" and role != "owner":
            message = f"{email} is an owner. Invite them as one, or change their role first."
            raise Conflict(message, "already_member")
        grant &= members.grant_of(member)
    invitation = await pending_for(tx, tenant_id, email)
    if invitation:
        members.require_rank(scope, invitation)
    invitation = invitation or Invitation(digest=b"", tenant_id=tenant_id, email=email)
    members.store_grant(invitation, grant)
    return invitation, await _issue(scope, tx, invitation, "invite_member")


async def _issue(scope: Scope, tx: Transaction, invitation: Invitation, action: str) -> str:
    await accounts.throttle(scope.platform, f"invite/{scope.tenant.id}", _LIMIT, "invitations")
    invitation.invited_by = scope.member_id
    link = _new_link(scope.platform, tx, invitation)
    details = await members.audit_details(tx, invitation)
    await audit.record(scope, action, invitation.email or "", tx, **details)
    return link


async def mark_link_shown(scope: Scope, invitation: Invitation) -> None:
    """Record that an admin is shown the link, so that it no longer proves the address."""
    statement = update(Invitation).where(col(Invitation.digest) == invitation.digest)
    async with scope.transaction() as tx:
        await tx.orm.exec(statement.values(passed_on=True))


async def invitations_of(scope: Scope) -> list[Invitation]:
    """List invitations, oldest first, including expired ones."""
    scope.require_whole_tenant()
    query = select(Invitation).where(Invitation.tenant_id == scope.tenant.id)
    async with scope.transaction() as tx:
        return list(await tx.orm.exec(query.order_by(col(Invitation.id))))


async def _lock_for_admin(scope: Scope, tx: Transaction, invitation_id: str) -> Invitation:
    await members.lock_members(scope, tx, "admin")
    found = None
    if is_id(invitation_id):
        found = await tx.orm.get(Invitation, invitation_id, with_for_update=True)
    if not found or found.tenant_id != scope.tenant.id:
        raise NotFound("There is no such invitation.")
    members.require_rank(scope, found)
    return found


async def resend(scope: Scope, invitation_id: str) -> tuple[Invitation, str]:
    async with scope.transaction() as tx:
        invitation = await _lock_for_admin(scope, tx, invitation_id)
        return invitation, await _issue(scope, tx, invitation, "resend_invitation")


async def revoke(scope: Scope, invitation_id: str) -> None:
    async with scope.transaction() as tx:
        await tx.orm.delete(invitation := await _lock_for_admin(scope, tx, invitation_id))
        await audit.record(scope, "revoke_invitation", invitation.email or "", tx)


async def _lock_link(platform: Platform, tx: Transaction, token: str, set_up: bool) -> Invitation:
    query = select(Invitation).where(
        Invitation.digest == digest(token),
        Invitation.expires_at > platform.clock.now(),
        _SET_UP if set_up else ~_SET_UP,
    )
    found = (await tx.orm.exec(query.with_for_update())).first()
    if found is None:
        raise NotFound("This link has been used, has expired or was never valid.")
    return found


async def check_set_up(platform: Platform, token: str) -> None:
    async with platform.db.service_transaction() as tx:
        await _lock_link(platform, tx, token, set_up=True)


def _proof(invitation: Invitation, user: User | None, is_member: bool) -> Proof:
    """A link that an admin has seen must not let them act as a member who exists. And a password
    that another tenant's admin may know must not open this tenant."""
    if user is None:
        return "new_account"
    if invitation.passed_on and is_member and (user.vouched_by or not user.password_hash):
        return "reset"
    if user.password_hash is None:
        return "first_password"
    return "password" if user.vouched_by in (None, invitation.tenant_id) else "new_password"


async def describe(platform: Platform, token: str) -> Described:
    async with platform.db.service_transaction() as tx:
        invitation = await _lock_link(platform, tx, token, set_up=False)
        tenant = await tx.orm.get_one(Tenant, invitation.tenant_id)
        user = await accounts.find_user(tx, invitation.email or "")
        member = await tx.orm.get(Member, (tenant.id, user.id)) if user else None
    return Described(invitation, tenant, user, _proof(invitation, user, member is not None))


async def _new_or_verified_user(platform: Platform, email: str, name: str, password: str) -> User:
    """Build an unsaved account, or check the password of the one that exists."""
    email = accounts.checked_email(email)
    async with platform.db.service_transaction() as tx:
        existing = await accounts.find_user(tx, email)
    if existing is None:
        return await accounts.new_user(email, name, password)
    accounts.require_proved_address(existing)
    return await accounts.verify_password(platform, email, password)


async def set_up(
    platform: Platform, token: str, tenant: str, email: str, name: str, password: str
) -> tuple[User, str]:
    """Create the platform admin and the first tenant. Return the user and the tenant's slug."""
    await check_set_up(platform, token)
    user = await _new_or_verified_user(platform, email, name, password)
    async with platform.db.service_transaction() as tx:
        await _lock_link(platform, tx, token, set_up=True)
        await tx.orm.exec(delete(Invitation).where(_SET_UP))
        user.platform_admin = True
        tx.orm.add(user)
        return user, (await members.create_with_owner(platform, tx, user, tenant)).slug


async def _invited_user(
    platform: Platform, found: Described, name: str, password: str, new_password: str
) -> tuple[User, str | None]:
    """Check the proof. Return the account, and the hash of its new password if it gets one."""
    email = found.invitation.email or ""
    if found.user is None:
        return await accounts.new_user(email, name, password), None
    if found.proof == "reset":
        message = "First prove your address: choose a password with “Forgot your password?”."
        raise Invalid(message, "no_password")
    if found.proof == "first_password":
        return found.user, await accounts.hash_password(password)
    user = await accounts.verify_password(platform, email, password)
    if found.proof == "password":
        return user, None
    if new_password in ("", password):
        message = (
            "This account was made with a link that an admin passed on. Choose a new password."
        )
        raise Invalid(message, "address_unproved")
    return user, await accounts.hash_password(new_password)


async def accept(
    platform: Platform, token: str, name: str, password: str, new_password: str = ""
) -> tuple[User, bool]:
    """Return the account, and whether it is new to the tenant."""
    found = await describe(platform, token)
    tenant = found.tenant
    user, hashed = await _invited_user(platform, found, name, password, new_password)
    async with platform.db.service_transaction() as tx:
        await members.lock_tenant(tx, tenant.id)
        await tx.orm.delete(invitation := await _lock_link(platform, tx, token, set_up=False))
        if found.proof != "password":
            user.vouched_by = tenant.id if invitation.passed_on else None
        tx.orm.add(user)
        await tx.orm.flush()
        if found.proof == "first_password":
            user.password_hash = hashed
        elif hashed:
            await accounts.store_password(platform, tx, user, hashed)
        if before := await tx.orm.get(Member, (tenant.id, user.id)):
            await members.narrow_to(tx, before, invitation)
        member = before or members.new_member(tenant.id, user, members.grant_of(invitation))
        member.provider_only = False
        await members.join(platform, tx, tenant, user, member)
    if found.proof == "new_password":
        await accounts.record(platform, user, "change_password")
    return user, before is None
