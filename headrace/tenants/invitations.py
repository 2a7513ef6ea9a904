"""One-time links: a new server's set-up link, and invitations to a tenant."""

import secrets

from sqlmodel import col, delete, select, update

from headrace.base.database import Transaction
from headrace.base.errors import Conflict, Invalid, NotFound
from headrace.base.names import digest, is_id
from headrace.tenants import accounts, audit, members
from headrace.tenants.platform import Platform
from headrace.tenants.scope import Role, Scope
from headrace.tenants.tables import Invitation, Member, Tenant, User

DAYS = 7
_RATE = (200, 3600)
_SET_UP = col(Invitation.tenant_id).is_(None)


def _renew(
    platform: Platform, tx: Transaction, invitation: Invitation, passed_on: bool = False
) -> str:
    """Gives its link, which takes the place of any earlier one."""
    token = secrets.token_urlsafe(32)
    invitation.digest, invitation.expires_at = digest(token), platform.clock.after(days=DAYS)
    invitation.passed_on = passed_on
    tx.orm.add(invitation)
    return f"{platform.base_url}/{'invite' if invitation.tenant_id else 'setup'}/{token}"


async def set_up_link(platform: Platform) -> str | None:
    """A fresh link, as long as the server has no platform admin."""
    async with platform.db.service_transaction() as tx:
        if (await tx.orm.exec(select(User.id).where(col(User.platform_admin)))).first():
            return None
        return _renew(platform, tx, Invitation(digest=b""))


def invite_first_owner(scope: Scope, tx: Transaction, email: str) -> str:
    """For a tenant that is being created. Gives the link. It proves the address only if it comes
    from the server's command line, which can reset any password."""
    invitation = Invitation(
        digest=b"", tenant_id=scope.tenant.id, email=accounts.checked_email(email)
    )
    return _renew(scope.platform, tx, invitation, passed_on=scope.person is not None)


async def pending_for(tx: Transaction, tenant_id: str, email: str) -> Invitation | None:
    query = select(Invitation).where(Invitation.tenant_id == tenant_id, Invitation.email == email)
    return (await tx.orm.exec(query.with_for_update())).first()


async def invite(
    scope: Scope, tx: Transaction, email: str, role: Role, solutions: members.Limits
) -> tuple[Invitation, str]:
    """Gives the invitation and its link. It replaces an earlier one to the same address."""
    email, tenant_id = accounts.checked_email(email), scope.tenant.id
    await members.lock_members(scope, tx, role)
    user = await accounts.find_user(tx, email)
    if user and (member := await tx.orm.get(Member, (tenant_id, user.id))):
        if not member.provider_only:
            raise Conflict(f"{email} is a member already.", "already_member")
        members.require_rank(scope, member)
    invitation = await pending_for(tx, tenant_id, email)
    if invitation:
        members.require_rank(scope, invitation)
    invitation = invitation or Invitation(digest=b"", tenant_id=tenant_id, email=email)
    limits = await members.stored_limits(scope, tx, role, solutions)
    invitation.role, invitation.limits = role, limits
    return invitation, await _issue(scope, tx, invitation, "invite_member")


async def _issue(scope: Scope, tx: Transaction, invitation: Invitation, action: str) -> str:
    await accounts.throttle(scope.platform, f"invite/{scope.tenant.id}", _RATE, "invitations")
    invitation.invited_by = scope.member_id
    link = _renew(scope.platform, tx, invitation)
    await audit.record(scope, action, invitation.email or "", tx, role=invitation.role)
    return link


async def pass_on(scope: Scope, invitation: Invitation) -> None:
    """Before its link is shown to an admin."""
    this = update(Invitation).where(col(Invitation.digest) == invitation.digest)
    async with scope.transaction() as tx:
        await tx.orm.exec(this.values(passed_on=True))


async def invitations_of(scope: Scope) -> list[Invitation]:
    """Oldest first, the expired ones too."""
    scope.require_whole_tenant()
    query = select(Invitation).where(Invitation.tenant_id == scope.tenant.id)
    async with scope.transaction() as tx:
        return list(await tx.orm.exec(query.order_by(col(Invitation.id))))


async def _managed(scope: Scope, tx: Transaction, invitation_id: str) -> Invitation:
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
        invitation = await _managed(scope, tx, invitation_id)
        return invitation, await _issue(scope, tx, invitation, "resend_invitation")


async def revoke(scope: Scope, invitation_id: str) -> None:
    async with scope.transaction() as tx:
        await tx.orm.delete(invitation := await _managed(scope, tx, invitation_id))
        await audit.record(scope, "revoke_invitation", invitation.email or "", tx)


async def _open(platform: Platform, tx: Transaction, token: str, set_up: bool) -> Invitation:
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
        await _open(platform, tx, token, set_up=True)


async def describe(platform: Platform, token: str) -> tuple[Invitation, Tenant, bool]:
    """The invitation, its tenant, and whether the invited address has an account."""
    async with platform.db.service_transaction() as tx:
        invitation = await _open(platform, tx, token, set_up=False)
        tenant = await tx.orm.get_one(Tenant, invitation.tenant_id)
        return invitation, tenant, bool(await accounts.find_user(tx, invitation.email or ""))


async def _account(
    platform: Platform, email: str, name: str, password: str, to: Invitation | None = None
) -> User:
    """A new account, not yet stored. An existing one must prove its password, never set it."""
    email = accounts.checked_email(email)
    async with platform.db.service_transaction() as tx:
        exists = await accounts.find_user(tx, email)
    if exists is None:
        user = await accounts.new_user(email, name, password)
        user.vouched_by = to.tenant_id if to and to.passed_on else None
        return user
    if not to or to.tenant_id != exists.vouched_by:
        accounts.require_proved_address(exists)
    if exists.password_hash is None:
        message = "Your account has no password yet. Choose one with “Forgot your password?”."
        raise Invalid(message, "no_password")
    return await accounts.verify_password(platform, email, password)


async def set_up(
    platform: Platform, token: str, tenant: str, email: str, name: str, password: str
) -> tuple[User, str]:
    """Create the platform admin and the first tenant. Gives them and the tenant's slug."""
    await check_set_up(platform, token)
    user = await _account(platform, email, name, password)
    async with platform.db.service_transaction() as tx:
        await _open(platform, tx, token, set_up=True)
        await tx.orm.exec(delete(Invitation).where(_SET_UP))
        user.platform_admin = True
        tx.orm.add(user)
        return user, (await members.found(platform, tx, user, tenant)).slug


async def accept(platform: Platform, token: str, name: str, password: str) -> tuple[User, bool]:
    """Gives the account, and whether it is new to the tenant. A member who came through the
    provider keeps their role, and may now come in with the password too."""
    invitation, tenant, _ = await describe(platform, token)
    user = await _account(platform, invitation.email or "", name, password, invitation)
    async with platform.db.service_transaction() as tx:
        await members.lock_tenant(tx, tenant.id)
        await tx.orm.delete(invitation := await _open(platform, tx, token, set_up=False))
        tx.orm.add(user)
        await tx.orm.flush()
        before = await tx.orm.get(Member, (tenant.id, user.id))
        member = before or members.invited(invitation, user)
        member.provider_only = False
        await members.join(platform, tx, tenant, user, member)
    return user, before is None
