"""Request and response schemas for a person's account and for API tokens."""

from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from headrace.base.columns import dump_row
from headrace.base.data import Json
from headrace.base.names import digest
from headrace.engine.declarations.fields import Config, Timestamp
from headrace.tenants import accounts
from headrace.tenants.grants import Limit
from headrace.tenants.platform import Platform
from headrace.tenants.scope import Person, Role
from headrace.tenants.tokens import ListedToken


class TokenFields(Config):
    name: str
    role: Role = "operator"
    solution: str | None = None
    """The slug of the one Solution that it may reach."""
    expires_in_days: Annotated[int, Field(ge=1, le=3650)] | None = None


class Token(TypedDict):
    id: str
    name: str
    role: Role
    current_role: Limit
    """Lower than `role` while the role of the member who made it is."""
    solution: str | None
    made_by: str | None
    """The member who made it. It never outranks them, and is removed with them."""
    created_at: Timestamp
    expires_at: Timestamp | None
    last_used_at: Timestamp | None


class IssuedToken(Token):
    token: str


def serialize_token(token: ListedToken) -> dict[str, Json]:
    public = ("id", "name", "role", "created_at", "expires_at", "last_used_at")
    about = {"current_role": token.current_role, "solution": token.solution, "made_by": token.maker}
    return dump_row(token.row, public) | about


class Caller(TypedDict):
    """`actor` is the caller's name as it appears in `edited_by` and `published_by`."""

    tenant: str
    actor: str


class NameFields(Config):
    name: str


class PasswordFields(Config):
    password: str
    new_password: str


class CodeFields(Config):
    password: str
    code: str
    """From the authenticator app; once two-step sign-in is on, a recovery code will do."""


class TwoStepFields(CodeFields):
    secret: str
    """The secret that the server offered for the authenticator app."""


class Account(TypedDict):
    email: str
    name: str
    recovery_codes_left: int | None
    """Null while two-step sign-in is off."""


class OwnSignIn(TypedDict):
    id: str
    browser: str
    address: str
    single_sign_on: str | None
    """The name of the tenant whose single sign-on provider was used, if any."""
    current: bool
    created_at: Timestamp


class TwoStepOffer(TypedDict):
    secret: str
    uri: str


class RecoveryCodes(TypedDict):
    recovery_codes: list[str]


class OwnTenant(TypedDict):
    slug: str
    name: str


async def own_sign_ins(platform: Platform, person: Person, cookie: str) -> list[dict[str, Json]]:
    current = digest(cookie)
    return [
        dump_row(row, ("id", "browser", "address", "created_at"))
        | {"single_sign_on": tenant, "current": row.digest == current}
        for row, tenant in await accounts.sign_ins_of(platform, person)
    ]
