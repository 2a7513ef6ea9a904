"""Variables and personal secrets."""

from litestar import delete, get, put
from litestar.params import FromPath

from headrace.features.administration import editables
from headrace.features.administration import variable_schemas as schemas
from headrace.tenants.variables import store
from headrace.tenants.variables.store import PersonalFields, VariableFields
from headrace.web.api.routing import item_path, resource_routes
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, Cursor, Limit, Page, paginate, respond
from headrace.web.middleware.preconditions import edits

_PERSONAL = "/personal-secrets"
_ONE = item_path(schemas.VARIABLES)
ROUTES = resource_routes(schemas.VARIABLES, __name__, delete_role="builder")


@put(
    _ONE,
    opt=needs("builder") | edits(editables.VARIABLE),
    accepts=VariableFields,
    returns=schemas.Variable,
)
async def save_variable(request: Request, slug: FromPath[str]) -> ApiResponse:
    """Create or change a Variable. A secret needs the role admin."""
    await schemas.save_variable(request.here, slug, await request.fields(VariableFields))
    return respond(await schemas.VARIABLES.read(request.here, slug))


@get(_PERSONAL, opt=needs("operator"), returns=Page[schemas.PersonalSecret])
async def list_personal_secrets(
    request: Request, cursor: Cursor = "", limit: Limit = 100
) -> ApiResponse:
    """List your own secrets. An API token has none."""
    found = [each for each in await store.list_personal(request.here) if each.name > cursor]
    return paginate(found, limit, schemas.serialize_personal_secret, lambda each: each.name)


@get(
    _PERSONAL + "/{name:str}",
    opt=needs("operator") | edits(editables.PERSONAL_SECRET),
    returns=schemas.PersonalSecret,
)
async def get_personal_secret(request: Request, name: FromPath[str]) -> ApiResponse:
    """Read the hosts of a secret of your own."""
    return respond(schemas.serialize_personal_secret(await store.get_personal(request.here, name)))


@put(
    _PERSONAL + "/{name:str}",
    opt=needs("operator") | edits(editables.PERSONAL_SECRET),
    accepts=PersonalFields,
    returns=schemas.PersonalSecret,
)
async def save_personal_secret(request: Request, name: FromPath[str]) -> ApiResponse:
    """Create or replace a secret of your own. This needs a sign-in, not a token."""
    fields = await request.fields(PersonalFields)
    secret = await store.save_personal(request.here, name, fields)
    return respond(schemas.serialize_personal_secret(secret))


@delete(_PERSONAL + "/{name:str}", opt=needs("operator") | edits(editables.PERSONAL_SECRET))
async def delete_personal_secret(request: Request, name: FromPath[str]) -> None:
    """Delete a secret of your own."""
    await store.delete_personal(request.here, name)
