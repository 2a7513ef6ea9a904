"""User accounts: passwords and sign-in sessions."""

import asyncio
import math
import secrets
from contextlib import suppress
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlmodel import col, delete, func, select

from headrace.base.database import Transaction
from headrace.base.emails import is_email, one_line
from headrace.base.errors import Forbidden, Invalid, NotFound, TooMany, Unauthorized
from headrace.base.names import checked_name, digest, is_id, new_id
from headrace.tenants import access, audit
from headrace.tenants.platform import Platform
from headrace.tenants.scope import Person
from headrace.tenants.tables import AccountLink, SignIn, Tenant, User

SIGN_IN_DAYS = 14
PROVIDER_SIGN_IN_DAYS = 1
"""Short, so that access revoked at the provider soon ends here too."""
MIN_PASSWORD = 10
_PASSWORD_LIMIT = (10, 300)
_HASHER = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)


def checked_email(text: str) -> str:
    email = text.strip().lower()
    if not is_email(email):
        raise Invalid(f"{text[:80]!r} is not an email address.", "invalid_email")
    return email


async def hash_password(password: str) -> str:
    if not MIN_PASSWORD <= len(password) <= 1000:
        raise Invalid(f"A password has {MIN_PASSWORD} to 1,000 characters.", "weak_password")
    return await asyncio.to_thread(_HASHER.hash, password)


async def find_user(tx: Transaction, email: str) -> User | None:
    return (await tx.orm.exec(select(User).where(User.email == email))).first()


def person_of(user: User) -> Person:
    return Person(user.id, user.email, user.name)


async def new_user(email: str, name: str, password: str) -> User:
    name = checked_name(name) if name.strip() else ""
    return User(email=email, name=name, password_hash=await hash_password(password))


async def throttle(platform: Platform, key: str, limit: tuple[int, int], what: str) -> None:
    """Count one attempt, or raise TooMany. `limit` is (attempts, seconds)."""
    try:
        await platform.rates.spend(key, *limit)
    except TooMany as refusal:
        minutes = math.ceil(refusal.details["retry_after"] / 60)
        raise TooMany(f"Too many {what}. Try again in {minutes} min.", **refusal.details) from None


async def throttle_guesses(
    platform: Platform, key: str, limit: tuple[int, int], what: str, user: User | None
) -> None:
    """Throttle guesses at a password or code, and audit the first refusal of each window."""
    try:
        await throttle(platform, key, limit, what)
    except TooMany:
        if user:
            with suppress(TooMany):
                await platform.rates.spend(f"told/{key}", 1, limit[1])
                await record(platform, user, "throttle_sign_in")
        raise


async def verify_password(platform: Platform, email: str, password: str) -> User:
    """Check a password, rate-limited by address. An unknown address takes as long."""
    email = checked_email(email)
    async with platform.db.service_transaction() as tx:
        user = await find_user(tx, email)
    key = f"password/{email}"
    await throttle_guesses(platform, key, _PASSWORD_LIMIT, "wrong passwords for this address", user)
    matches = await asyncio.to_thread(_matches, user.password_hash if user else None, password)
    if not user or not matches:
        raise Unauthorized("The email address or the password is wrong.", "wrong_password")
    await platform.rates.reset(key, *_PASSWORD_LIMIT)
    return user


def _matches(stored: str | None, password: str) -> bool:
    try:
        return _HASHER.verify(stored or _dummy_hash(), password)
    except VerificationError:
        return False


@cache
def _dummy_hash() -> str:
    return _HASHER.hash(secrets.token_hex())


def require_password_sign_in(person: Person) -> None:
    if person.only_tenant:
        message = "A tenant's single sign-on opens only that tenant. Sign in with your password."
        raise Forbidden(message, "password_needed")


def require_proved_address(user: User) -> None:
    """Call this before the account gains access outside the tenant that vouched for it."""
    if user.vouched_by:
        message = (
            "This account was made with a link that an admin passed on. First prove that the "
            "address is yours: choose a new password with “Forgot your password?”."
        )
        raise Invalid(message, "address_unproved")


async def confirm_password(platform: Platform, person: Person, password: str) -> User:
    require_password_sign_in(person)
    try:
        return await verify_password(platform, person.email, password)
    except Unauthorized:
        raise Invalid("That is not your current password.", "wrong_password") from None


async def record(platform: Platform, user: User, action: str) -> None:
    """Audit a change to an account in every tenant that its password gives access to."""
    for scope in await access.tenant_scopes(platform, person_of(user)):
        await audit.record(scope, action, user.email)


async def rename(platform: Platform, person: Person, name: str) -> None:
    require_password_sign_in(person)
    async with platform.db.service_transaction() as tx:
        (await tx.orm.get_one(User, person.id)).name = checked_name(name) if name.strip() else ""


async def end_other_sign_ins(tx: Transaction, user_id: str, cookie: str = "") -> None:
    others = (col(SignIn.user_id) == user_id, col(SignIn.digest) != digest(cookie))
    await tx.orm.exec(delete(SignIn).where(*others))


async def store_password(
    platform: Platform, tx: Transaction, user: User, hashed: str, cookie: str = ""
) -> None:
    """Set the password, delete the reset links, and end every sign-in but that of `cookie`."""
    (await tx.orm.get_one(User, user.id)).password_hash = hashed
    await tx.orm.exec(delete(AccountLink).where(col(AccountLink.email) == user.email))
    await end_other_sign_ins(tx, user.id, cookie)
    await platform.rates.reset(f"password/{user.email}", *_PASSWORD_LIMIT)


async def change_password(
    platform: Platform, person: Person, current: str, new: str, cookie: str
) -> None:
    user, hashed = await confirm_password(platform, person, current), await hash_password(new)
    async with platform.db.service_transaction() as tx:
        await store_password(platform, tx, user, hashed, cookie)
    await record(platform, user, "change_password")


def session_days(person: Person) -> int:
    return PROVIDER_SIGN_IN_DAYS if person.only_tenant else SIGN_IN_DAYS


async def open_sign_in(platform: Platform, person: Person, browser: str, address: str) -> str:
    """Start a session, and return the value for its cookie."""
    cookie, clock = secrets.token_urlsafe(32), platform.clock
    sign_in = SignIn(
        digest=digest(cookie),
        id=new_id(),
        user_id=person.id,
        tenant_id=person.only_tenant,
        browser=one_line(browser)[:300],
        address=address[:60],
        expires_at=clock.after(days=session_days(person)),
    )
    async with platform.db.service_transaction() as tx:
        await tx.orm.exec(delete(SignIn).where(col(SignIn.expires_at) < clock.now()))
        tx.orm.add(sign_in)
    method = "single sign-on" if person.only_tenant else "password"
    for scope in await access.tenant_scopes(platform, person):
        await audit.record(scope, "sign_in", person.email, by=method)
    return cookie


async def sign_ins_of(platform: Platform, person: Person) -> list[tuple[SignIn, str | None]]:
    """List sessions, newest first, each with the name of the tenant whose provider started it.
    Until the address is proved, those from other tenants are hidden: they may be someone else's."""
    require_password_sign_in(person)
    query = (
        select(SignIn, Tenant.name)
        .outerjoin(Tenant, col(Tenant.id) == SignIn.tenant_id)
        .join(User, col(User.id) == SignIn.user_id)
        .where(func.coalesce(User.vouched_by == SignIn.tenant_id, True))
        .where(SignIn.user_id == person.id, SignIn.expires_at > platform.clock.now())
        .order_by(col(SignIn.id).desc())
    )
    async with platform.db.service_transaction() as tx:
        return [(sign_in, tenant) for sign_in, tenant in await tx.orm.exec(query)]


async def end_sign_in(platform: Platform, person: Person, sign_in_id: str) -> None:
    require_password_sign_in(person)
    own = delete(SignIn).where(col(SignIn.user_id) == person.id, col(SignIn.id) == sign_in_id)
    async with platform.db.service_transaction() as tx:
        if not is_id(sign_in_id) or not (await tx.orm.exec(own)).rowcount:
            raise NotFound("There is no such sign-in.")


async def sign_out_everywhere(platform: Platform, person: Person) -> None:
    """End the sign-ins that this one may list, or with single sign-on those of its tenant."""
    own = delete(SignIn).filter_by(user_id=person.id)
    if person.only_tenant:
        own = own.filter_by(tenant_id=person.only_tenant)
    else:
        listed = [sign_in.id for sign_in, _ in await sign_ins_of(platform, person)]
        own = own.where(col(SignIn.id).in_(listed))
    async with platform.db.service_transaction() as tx:
        await tx.orm.exec(own)
    for scope in await access.tenant_scopes(platform, person):
        await audit.record(scope, "sign_out_everywhere", person.email)


async def has_password(platform: Platform, person: Person) -> bool:
    async with platform.db.service_transaction() as tx:
        return (await tx.orm.get_one(User, person.id)).password_hash is not None


async def close_sign_in(platform: Platform, cookie: str) -> None:
    async with platform.db.service_transaction() as tx:
        await tx.orm.exec(delete(SignIn).where(col(SignIn.digest) == digest(cookie)))
