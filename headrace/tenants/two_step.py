"""Two-step sign-in: codes from an authenticator app (TOTP), and recovery codes."""

import re
import secrets
from typing import NamedTuple

import pyotp

from headrace.base.errors import Conflict, Invalid, Unauthorized
from headrace.base.names import digest
from headrace.tenants import accounts
from headrace.tenants.platform import Platform
from headrace.tenants.scope import Person
from headrace.tenants.tables import User

_CODE_LIMIT = (5, 600)
_STEP_SECONDS = 30
_TICKET_SECONDS = 600
_RECOVERY_CODES = 10


class Offer(NamedTuple):
    secret: str
    uri: str
    """The `otpauth://` URI to show as a QR code."""


def offer(person: Person) -> Offer:
    """Make a secret to enrol with. It is stored only once a code shows that the app has it."""
    accounts.require_password_sign_in(person)
    secret = pyotp.random_base32()
    totp = pyotp.TOTP(secret, name=person.email, issuer="Headrace")
    return Offer(secret, totp.provisioning_uri())


def _normalised(code: str) -> str:
    return re.sub(r"[\s-]", "", code).lower()


def _step_of(platform: Platform, secret: str, code: str) -> int:
    """The time step in which the app shows this code, if that is about now; or else 0."""
    now, totp = int(platform.clock.now() // _STEP_SECONDS), pyotp.TOTP(secret)
    given, near = digest(_normalised(code)), (now - 1, now, now + 1)
    return max(n * secrets.compare_digest(digest(totp.generate_otp(n)), given) for n in near)


def _new_recovery_codes(user: User) -> list[str]:
    codes = [secrets.token_hex(10) for _ in range(_RECOVERY_CODES)]
    user.recovery_codes = [digest(code).hex() for code in codes]
    return ["-".join(re.findall(".{5}", code)) for code in codes]


async def recovery_codes_left(platform: Platform, person: Person) -> int | None:
    """Count the unused codes, or return None if two-step sign-in is off."""
    async with platform.db.service_transaction() as tx:
        user = await tx.orm.get_one(User, person.id)
    return len(user.recovery_codes) if user.totp_secret else None


async def turn_on(
    platform: Platform, person: Person, password: str, secret: str, code: str, cookie: str
) -> list[str]:
    """Return the recovery codes, and end every sign-in but that of `cookie`."""
    await accounts.confirm_password(platform, person, password)
    if not re.fullmatch("[A-Z2-7]{32}", secret) or not (step := _step_of(platform, secret, code)):
        raise Invalid(
            "The code is wrong. Check your phone's clock, and try its next.", "wrong_code"
        )
    async with platform.db.service_transaction() as tx:
        user = await tx.orm.get_one(User, person.id, with_for_update={"key_share": True})
        if user.totp_secret:
            raise Conflict("Two-step sign-in is on already.", "two_step_on")
        user.totp_secret, user.totp_step = platform.cipher.seal(secret), step
        codes = _new_recovery_codes(user)
        await accounts.end_other_sign_ins(tx, user.id, cookie)
    await accounts.record(platform, user, "enable_two_step")
    return codes


async def _use_code(platform: Platform, user: User, code: str) -> User:
    """Accept a code from the app or a recovery code. Each works once."""
    await accounts.throttle_guesses(platform, f"code/{user.id}", _CODE_LIMIT, "wrong codes", user)
    async with platform.db.service_transaction() as tx:
        user = await tx.orm.get_one(User, user.id, with_for_update={"key_share": True})
        if not user.totp_secret:
            raise Conflict("Two-step sign-in is off.", "two_step_off")
        step = _step_of(platform, platform.cipher.open(user.totp_secret), code)
        others = [each for each in user.recovery_codes if each != digest(_normalised(code)).hex()]
        if step <= user.totp_step and others == user.recovery_codes:
            raise Invalid("The code is wrong or has been used.", "wrong_code")
        user.totp_step, user.recovery_codes = max(step, user.totp_step), others
    await platform.rates.reset(f"code/{user.id}", *_CODE_LIMIT)
    return user


async def renew_recovery_codes(
    platform: Platform, person: Person, password: str, code: str
) -> list[str]:
    user = await accounts.confirm_password(platform, person, password)
    user = await _use_code(platform, user, code)
    async with platform.db.service_transaction() as tx:
        tx.orm.add(user)
        codes = _new_recovery_codes(user)
    await accounts.record(platform, user, "renew_recovery_codes")
    return codes


async def turn_off(platform: Platform, person: Person, password: str, code: str) -> None:
    user = await accounts.confirm_password(platform, person, password)
    await remove(platform, await _use_code(platform, user, code))


async def remove(platform: Platform, user: User) -> None:
    async with platform.db.service_transaction() as tx:
        tx.orm.add(user)
        user.totp_secret, user.recovery_codes = None, []
    await accounts.record(platform, user, "disable_two_step")


def _password_fingerprint(user: User) -> str:
    return digest(user.password_hash or "").hex()


def ticket_for(platform: Platform, user: User) -> str:
    """Return a short-lived token which says that this user has given their password."""
    until = int(platform.clock.now()) + _TICKET_SECONDS
    state = {"first_step": user.id, "password": _password_fingerprint(user), "until": until}
    return platform.cipher.seal_state(state)


async def second_step(platform: Platform, ticket: str, code: str) -> User:
    state = platform.cipher.open_state(ticket)
    if "first_step" in state and platform.clock.now() < state["until"]:
        async with platform.db.service_transaction() as tx:
            user = await tx.orm.get(User, state["first_step"])
        if user and user.totp_secret and _password_fingerprint(user) == state["password"]:
            return await _use_code(platform, user, code)
    raise Unauthorized("That took too long. Sign in again.", "start_again")
