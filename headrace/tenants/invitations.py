"""One-time links: a new server's set-up link, and invitations to a tenant."""

import secrets

from sqlmodel import col, delete, select
from sqlmodel.ext.asyncio.session import AsyncSession

from headrace.base.errors import NotFound
from headrace.base.names import checked_name, digest
from headrace.tenants import accounts
from headrace.tenants.platform import Platform
from headrace.tenants.scope import Role, Scope
from headrace.tenants.tables import Invitation, Member, Tenant, User
from headrace.tenants.tenancy import create_tenant

_DAYS = 7
_SET_UP = col(Invitation.tenant_id).is_(None)


def _issue(platform: Platform, session: AsyncSession, **fields: str) -> str:
    token, expires_at = secrets.token_urlsafe(32), platform.clock.after(days=_DAYS)
    session.add(Invitation(digest=digest(token), expires_at=expires_at, **fields))
    return token


async def set_up_link(platform: Platform) -> str | None:
    """A fresh link, as long as the server has no platform admin."""
    async with platform.db.session() as session:
        if (await session.exec(select(User.id).where(col(User.platform_admin)))).first():
            return None
        return f"{platform.base_url}/setup/{_issue(platform, session)}"


def invite(scope: Scope, session: AsyncSession, email: str, role: Role) -> str:
    """Gives the link."""
    email = accounts.checked_email(email)
    token = _issue(scope.platform, session, tenant_id=scope.tenant.id, email=email, role=role)
    return f"{scope.platform.base_url}/invite/{token}"


async def _open(platform: Platform, session: AsyncSession, token: str, set_up: bool) -> Invitation:
    query = select(Invitation).where(
        Invitation.digest == digest(token),
        Invitation.expires_at > platform.clock.after(),
        _SET_UP if set_up else ~_SET_UP,
    )
    found = (await session.exec(query.with_for_update())).first()
    if found is None:
        raise NotFound("This link has been used, has expired or was never valid.")
    return found


async def check_set_up(platform: Platform, token: str) -> None:
    async with platform.db.session() as session:
        await _open(platform, session, token, set_up=True)


async def describe(platform: Platform, token: str) -> tuple[Invitation, Tenant, bool]:
    """The invitation, its tenant, and whether the invited address has an account."""
    async with platform.db.session() as session:
        invitation = await _open(platform, session, token, set_up=False)
        tenant = await session.get_one(Tenant, invitation.tenant_id)
        return invitation, tenant, bool(await accounts.find_user(session, invitation.email or ""))


async def _account(platform: Platform, email: str, name: str, password: str) -> User:
    """A new account, not yet stored. An existing one must prove its password, never set it."""
    email = accounts.checked_email(email)
    async with platform.db.session() as session:
        exists = await accounts.find_user(session, email)
    if exists:
        return await accounts.verify_password(platform, email, password)
    name = checked_name(name) if name.strip() else ""
    return User(email=email, name=name, password_hash=await accounts.hash_password(password))


async def set_up(
    platform: Platform, token: str, tenant: str, email: str, name: str, password: str
) -> tuple[User, str]:
    """Create the platform admin and the first tenant. Gives them and the tenant's slug."""
    await check_set_up(platform, token)
    user = await _account(platform, email, name, password)
    async with platform.db.session() as session:
        await _open(platform, session, token, set_up=True)
        await session.exec(delete(Invitation).where(_SET_UP))
        user.platform_admin = True
        session.add(user)
        scope = await create_tenant(platform, session, tenant)
        session.add(Member(tenant_id=scope.tenant.id, user_id=user.id, role="owner"))
    return user, scope.tenant.slug


async def accept(platform: Platform, token: str, name: str, password: str) -> tuple[User, str]:
    """Join the tenant. Gives the account and the tenant's slug."""
    invitation, tenant, _ = await describe(platform, token)
    user = await _account(platform, invitation.email or "", name, password)
    async with platform.db.session() as session:
        await session.delete(await _open(platform, session, token, set_up=False))
        session.add(user)
        await session.flush()
        if not await session.get(Member, (tenant.id, user.id)):
            session.add(Member(tenant_id=tenant.id, user_id=user.id, role=invitation.role))
    return user, tenant.slug
