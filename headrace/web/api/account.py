"""The account and the tenants of the person who is signed in. No API token opens these."""

from litestar import delete, get, post, put
from litestar.params import FromPath

from headrace.features.administration import account_schemas as schemas
from headrace.features.administration import editables
from headrace.tenants import accounts, members, solutions, two_step
from headrace.tenants.scope import Named
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, Cursor, Limit, Page, paginate, respond
from headrace.web.middleware.preconditions import edits

_PERSON = needs("person")


def _serialize(tenant: Named) -> schemas.OwnTenant:
    return {"slug": tenant.slug, "name": tenant.name}


@get("/account", opt=_PERSON | edits(editables.ACCOUNT), returns=schemas.Account)
async def get_account(request: Request) -> ApiResponse:
    """Read your account."""
    accounts.require_password_sign_in(person := request.person)
    left = await two_step.recovery_codes_left(request.platform, person)
    return respond({"email": person.email, "name": person.name, "recovery_codes_left": left})


@put(
    "/account", opt=_PERSON | edits(editables.ACCOUNT), accepts=schemas.NameFields, status_code=204
)
async def rename_account(request: Request) -> None:
    """Change your name."""
    fields = await request.fields(schemas.NameFields)
    await accounts.rename(request.platform, request.person, fields.name)


@post("/account/password", opt=_PERSON, accepts=schemas.PasswordFields, status_code=204)
async def change_password(request: Request) -> None:
    """Change your password. Your other sign-ins end."""
    fields, platform = await request.fields(schemas.PasswordFields), request.platform
    await accounts.change_password(
        platform, request.person, fields.password, fields.new_password, request.session_cookie
    )


@get("/account/sign-ins", opt=_PERSON, returns=Page[schemas.OwnSignIn])
async def list_sign_ins(request: Request, cursor: Cursor = "", limit: Limit = 100) -> ApiResponse:
    """List your sign-ins, newest first."""
    sign_ins = await schemas.own_sign_ins(request.platform, request.person, request.session_cookie)
    found = [each for each in sign_ins if not cursor or each["id"] < cursor]
    return paginate(found, limit, dict, lambda each: str(each["id"]))


@delete("/account/sign-ins", opt=_PERSON)
async def sign_out_everywhere(request: Request) -> None:
    """End all your sign-ins, this one too. API tokens stay."""
    await accounts.sign_out_everywhere(request.platform, request.person)


@delete("/account/sign-ins/{sign_in_id:str}", opt=_PERSON)
async def end_sign_in(request: Request, sign_in_id: FromPath[str]) -> None:
    """End one of your sign-ins."""
    await accounts.end_sign_in(request.platform, request.person, sign_in_id)


@post("/account/two-step/offer", opt=_PERSON, returns=schemas.TwoStepOffer, status_code=200)
async def offer_two_step(request: Request) -> ApiResponse:
    """Get a secret for an authenticator app. Nothing changes yet."""
    return respond(two_step.offer(request.person)._asdict())


@post(
    "/account/two-step",
    opt=_PERSON,
    accepts=schemas.TwoStepFields,
    returns=schemas.RecoveryCodes,
    status_code=200,
)
async def enable_two_step(request: Request) -> ApiResponse:
    """Turn on two-step sign-in. Your other sign-ins end."""
    fields, platform = await request.fields(schemas.TwoStepFields), request.platform
    codes = await two_step.turn_on(
        platform, request.person, **fields.model_dump(), cookie=request.session_cookie
    )
    return respond({"recovery_codes": codes})


@post(
    "/account/two-step/codes",
    opt=_PERSON,
    accepts=schemas.CodeFields,
    returns=schemas.RecoveryCodes,
    status_code=200,
)
async def renew_recovery_codes(request: Request) -> ApiResponse:
    """Replace your recovery codes."""
    fields, platform = await request.fields(schemas.CodeFields), request.platform
    codes = await two_step.renew_recovery_codes(platform, request.person, **fields.model_dump())
    return respond({"recovery_codes": codes})


@post("/account/two-step/off", opt=_PERSON, accepts=schemas.CodeFields, status_code=204)
async def disable_two_step(request: Request) -> None:
    """Turn off two-step sign-in."""
    fields = await request.fields(schemas.CodeFields)
    await two_step.turn_off(request.platform, request.person, **fields.model_dump())


@get("/account/tenants", opt=_PERSON, returns=Page[schemas.OwnTenant])
async def list_own_tenants(
    request: Request, cursor: Cursor = "", limit: Limit = 100
) -> ApiResponse:
    """List your tenants, oldest first."""
    tenants = await solutions.tenants_of(request.platform, request.person)
    found = sorted((each for each in tenants if each.id > cursor), key=lambda each: each.id)
    return paginate(found, limit, _serialize, lambda each: each.id)


@post("/account/tenants", opt=_PERSON, accepts=schemas.NameFields, returns=schemas.OwnTenant)
async def create_own_tenant(request: Request) -> ApiResponse:
    """Create a tenant that you own. It takes a platform admin, unless sign-up is open."""
    name = (await request.fields(schemas.NameFields)).name
    tenant = await members.create_own_tenant(request.platform, request.person, name)
    return respond(_serialize(tenant), 201)
