"""One-time links that prove an address: to reset a password, or to sign up."""

import secrets
from typing import Literal, TypeAlias

from sqlmodel import col, delete, select

from headrace.base.database import Transaction
from headrace.base.errors import NotFound
from headrace.base.names import digest
from headrace.tenants import accounts, members
from headrace.tenants.platform import Platform
from headrace.tenants.scope import Named
from headrace.tenants.tables import AccountLink, User

Purpose: TypeAlias = Literal["reset", "sign-up"]
_HOURS = 1
_INVALID_LINK = "This link has been used, has expired or was never valid."


async def issue(platform: Platform, email: str, may_be_new: bool) -> tuple[Purpose, str] | None:
    """Return a password reset link if the address has an account, or else a sign-up link."""
    token, clock = secrets.token_urlsafe(32), platform.clock
    async with platform.db.service_transaction() as tx:
        user = await accounts.find_user(tx, email)
        if not user and not may_be_new:
            return None
        await tx.orm.exec(delete(AccountLink).where(col(AccountLink.expires_at) < clock.now()))
        purpose: Purpose = "reset" if user else "sign-up"
        ends = clock.after(hours=_HOURS)
        tx.orm.add(AccountLink(digest=digest(token), purpose=purpose, email=email, expires_at=ends))
    return purpose, f"{platform.base_url}/{purpose}/{token}"


async def _lock_link(platform: Platform, tx: Transaction, purpose: Purpose, token: str) -> str:
    query = select(AccountLink.email).where(
        AccountLink.digest == digest(token),
        AccountLink.purpose == purpose,
        AccountLink.expires_at > platform.clock.now(),
    )
    if (email := (await tx.orm.exec(query.with_for_update())).first()) is None:
        raise NotFound(_INVALID_LINK)
    return email


async def address_of(platform: Platform, purpose: Purpose, token: str) -> str:
    async with platform.db.service_transaction() as tx:
        return await _lock_link(platform, tx, purpose, token)


async def reset_password(platform: Platform, token: str, password: str) -> User:
    """Two-step sign-in stays on, because access to the mailbox is only one factor."""
    hashed = await accounts.hash_password(password)
    async with platform.db.service_transaction() as tx:
        user = await accounts.find_user(tx, await _lock_link(platform, tx, "reset", token))
        if user is None:
            raise NotFound(_INVALID_LINK)
        user.vouched_by = None
        await accounts.store_password(platform, tx, user, hashed)
    await accounts.record(platform, user, "reset_password")
    return user


async def sign_up(
    platform: Platform, token: str, tenant: str, name: str, password: str
) -> tuple[User, Named]:
    user = await accounts.new_user(await address_of(platform, "sign-up", token), name, password)
    async with platform.db.service_transaction() as tx:
        if await accounts.find_user(tx, await _lock_link(platform, tx, "sign-up", token)):
            raise NotFound(_INVALID_LINK)
        await tx.orm.exec(delete(AccountLink).where(col(AccountLink.email) == user.email))
        tx.orm.add(user)
        return user, await members.create_with_owner(platform, tx, user, tenant)
