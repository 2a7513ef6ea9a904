"""The account and the tenants of the person who is signed in. No API token opens these."""

from litestar import delete, get, post, put
from litestar.params import FromPath
from typing_extensions import TypedDict

from headrace.base.columns import dump_row
from headrace.base.data import Json
from headrace.base.names import digest
from headrace.engine.declarations.fields import Config
from headrace.tenants import accounts, members, solutions, two_step
from headrace.tenants.scope import Named
from headrace.web.guard import cookie_of, needs
from headrace.web.request import Call
from headrace.web.responses import Answer, Cursor, Limit, Moment, Page, answer, page

_PERSON = needs("person")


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
    """As it was offered."""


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
    """The name of the tenant whose provider made it."""
    current: bool
    created_at: Moment


class TwoStepOffer(TypedDict):
    secret: str
    uri: str


class RecoveryCodes(TypedDict):
    recovery_codes: list[str]


class OwnTenant(TypedDict):
    slug: str
    name: str


def _shown(tenant: Named) -> OwnTenant:
    return {"slug": tenant.slug, "name": tenant.name}


async def own_sign_ins(request: Call) -> list[dict[str, Json]]:
    current = digest(cookie_of(request))
    return [
        dump_row(row, ("id", "browser", "address", "created_at"))
        | {"single_sign_on": tenant, "current": row.digest == current}
        for row, tenant in await accounts.sign_ins_of(request.engine.platform, request.person)
    ]


@get("/account", opt=_PERSON, gives=Account)
async def get_account(request: Call) -> Answer:
    """Read your account."""
    accounts.require_password_sign_in(person := request.person)
    left = await two_step.recovery_codes_left(request.engine.platform, person)
    return answer({"email": person.email, "name": person.name, "recovery_codes_left": left})


@put("/account", opt=_PERSON, takes=NameFields, status_code=204)
async def rename_account(request: Call) -> None:
    """Change your name."""
    fields = await request.fields(NameFields)
    await accounts.rename(request.engine.platform, request.person, fields.name)


@post("/account/password", opt=_PERSON, takes=PasswordFields, status_code=204)
async def change_password(request: Call) -> None:
    """Change your password. Your other sign-ins end."""
    fields, platform = await request.fields(PasswordFields), request.engine.platform
    await accounts.change_password(
        platform, request.person, fields.password, fields.new_password, cookie_of(request)
    )


@get("/account/sign-ins", opt=_PERSON, gives=Page[OwnSignIn])
async def list_sign_ins(request: Call, cursor: Cursor = "", limit: Limit = 100) -> Answer:
    """List your sign-ins, newest first."""
    found = [each for each in await own_sign_ins(request) if not cursor or each["id"] < cursor]
    return page(found, limit, dict, lambda each: str(each["id"]))


@delete("/account/sign-ins/{sign_in_id:str}", opt=_PERSON)
async def end_sign_in(request: Call, sign_in_id: FromPath[str]) -> None:
    """End one of your sign-ins."""
    await accounts.end_sign_in(request.engine.platform, request.person, sign_in_id)


@post("/account/two-step/offer", opt=_PERSON, gives=TwoStepOffer, status_code=200)
async def offer_two_step(request: Call) -> Answer:
    """Get a secret for an authenticator app. Nothing changes yet."""
    return answer(two_step.offer(request.person)._asdict())


@post("/account/two-step", opt=_PERSON, takes=TwoStepFields, gives=RecoveryCodes, status_code=200)
async def enable_two_step(request: Call) -> Answer:
    """Turn on two-step sign-in. Your other sign-ins end."""
    fields, platform = await request.fields(TwoStepFields), request.engine.platform
    codes = await two_step.turn_on(
        platform, request.person, **fields.model_dump(), cookie=cookie_of(request)
    )
    return answer({"recovery_codes": codes})


@post(
    "/account/two-step/codes", opt=_PERSON, takes=CodeFields, gives=RecoveryCodes, status_code=200
)
async def renew_recovery_codes(request: Call) -> Answer:
    """Replace your recovery codes."""
    fields, platform = await request.fields(CodeFields), request.engine.platform
    codes = await two_step.renew_recovery_codes(platform, request.person, **fields.model_dump())
    return answer({"recovery_codes": codes})


@post("/account/two-step/off", opt=_PERSON, takes=CodeFields, status_code=204)
async def disable_two_step(request: Call) -> None:
    """Turn off two-step sign-in."""
    fields = await request.fields(CodeFields)
    await two_step.turn_off(request.engine.platform, request.person, **fields.model_dump())


@get("/account/tenants", opt=_PERSON, gives=Page[OwnTenant])
async def list_own_tenants(request: Call, cursor: Cursor = "", limit: Limit = 100) -> Answer:
    """List your tenants, oldest first."""
    tenants = await solutions.tenants_of(request.engine.platform, request.person)
    found = sorted((each for each in tenants if each.id > cursor), key=lambda each: each.id)
    return page(found, limit, _shown, lambda each: each.id)


@post("/account/tenants", opt=_PERSON, takes=NameFields, gives=OwnTenant)
async def create_own_tenant(request: Call) -> Answer:
    """Create a tenant that you own. It takes a platform admin, unless sign-up is open."""
    name = (await request.fields(NameFields)).name
    tenant = await members.found_own(request.engine.platform, request.person, name)
    return answer(_shown(tenant), 201)
