"""People: passwords and sign-ins."""

import asyncio
import math
import re
import secrets
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlmodel import col, delete, select
from sqlmodel.ext.asyncio.session import AsyncSession

from headrace.base.errors import Invalid, TooMany, Unauthorized
from headrace.base.names import digest
from headrace.tenants.platform import Platform
from headrace.tenants.tables import SignIn, User

SIGN_IN_DAYS = 14
MIN_PASSWORD = 10
_TRIES = (10, 300)
_HASHER = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)


def checked_email(text: str) -> str:
    email = text.strip().lower()
    if len(email) > 254 or not email.isprintable() or not re.fullmatch(r"[^@\s]+@[^@\s]+", email):
        raise Invalid(f"{text[:80]!r} is not an email address.", "invalid_email")
    return email


async def hash_password(password: str) -> str:
    if not MIN_PASSWORD <= len(password) <= 1000:
        raise Invalid(f"A password has {MIN_PASSWORD} to 1,000 characters.", "weak_password")
    return await asyncio.to_thread(_HASHER.hash, password)


async def find_user(session: AsyncSession, email: str) -> User | None:
    return (await session.exec(select(User).where(User.email == email))).first()


async def verify_password(platform: Platform, email: str, password: str) -> User:
    """Throttled for each address, and as slow for an unknown one as for a known one."""
    email = checked_email(email)
    try:
        await platform.rates.spend(f"password/{email}", *_TRIES)
    except TooMany as refusal:
        minutes = math.ceil(refusal.details["retry_after"] / 60)
        message = f"Too many wrong passwords for this address. Try again in {minutes} min."
        raise TooMany(message, **refusal.details) from None
    async with platform.db.session() as session:
        user = await find_user(session, email)
    matches = await asyncio.to_thread(_matches, user.password_hash if user else None, password)
    if not user or not matches:
        raise Unauthorized("The email address or the password is wrong.", "wrong_password")
    await platform.rates.forget(f"password/{email}", *_TRIES)
    return user


def _matches(stored: str | None, password: str) -> bool:
    try:
        return _HASHER.verify(stored or _decoy(), password)
    except VerificationError:
        return False


@cache
def _decoy() -> str:
    return _HASHER.hash(secrets.token_hex())


async def open_sign_in(platform: Platform, user_id: str) -> str:
    """Gives the cookie's value."""
    cookie, clock = secrets.token_urlsafe(32), platform.clock
    async with platform.db.session() as session:
        await session.exec(delete(SignIn).where(col(SignIn.expires_at) < clock.after()))
        expires_at = clock.after(days=SIGN_IN_DAYS)
        session.add(SignIn(digest=digest(cookie), user_id=user_id, expires_at=expires_at))
    return cookie


async def close_sign_in(platform: Platform, cookie: str) -> None:
    async with platform.db.session() as session:
        await session.exec(delete(SignIn).where(col(SignIn.digest) == digest(cookie)))
