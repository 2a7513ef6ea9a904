"""Variables and personal secrets."""

from datetime import datetime

from litestar import delete, get, put
from litestar.params import FromPath
from typing_extensions import TypedDict

from headrace.base import data
from headrace.base.columns import dump_row
from headrace.base.data import Json
from headrace.base.times import to_datetime
from headrace.engine.flows.resources import refuse_if_used
from headrace.tenants.scope import Scope
from headrace.tenants.variables import personal, store, tables
from headrace.tenants.variables.personal import PersonalFields
from headrace.tenants.variables.store import VariableFields
from headrace.web.guard import needs
from headrace.web.request import Call
from headrace.web.resources import ResourceApi, ResourceShape
from headrace.web.responses import Answer, Cursor, Limit, Page, answer, page

_PERSONAL = "/personal-secrets"


class Variable(ResourceShape):
    """A secret's `value` is always null."""

    value: Json
    has_value: bool
    type: store.Type
    secret: bool
    required: bool
    hosts: list[str]
    description: str
    edited_at: datetime
    edited_by: str


class PersonalSecret(TypedDict):
    name: str
    hosts: list[str]
    edited_at: datetime


def _shown(scope: Scope, row: tables.Variable) -> dict[str, Json]:
    value = None if row.secret or row.value is None else data.decode(row.value)
    public = ("type", "secret", "required", "hosts", "description", "edited_at", "edited_by")
    told = dump_row(row, public)
    return {"value": value, "has_value": row.value is not None} | told


async def _remove(scope: Scope, name: str) -> None:
    async with store.changing(scope) as tx:
        row = await scope.load(tx, tables.Variable, name)
        if row.secret:
            scope.require("admin")
        await refuse_if_used(scope, tx, row)
        await tx.orm.delete(row)


VARIABLES = ResourceApi(tables.Variable, _shown, Variable, "builder", _remove)
list_variables, get_variable, delete_variable = VARIABLES.routes()


@put(VARIABLES.one, opt=needs("builder"), takes=VariableFields, gives=Variable)
async def save_variable(request: Call, slug: FromPath[str]) -> Answer:
    """Create or change a Variable. A secret needs the role admin."""
    await store.save_variable(request.here, slug, await request.fields(VariableFields))
    return answer(await VARIABLES.read(request.here, slug))


def _own(secret: tables.PersonalSecret) -> PersonalSecret:
    return PersonalSecret(
        name=secret.name, hosts=secret.hosts, edited_at=to_datetime(secret.edited_at)
    )


@get(_PERSONAL, opt=needs("operator"), gives=Page[PersonalSecret])
async def list_personal_secrets(request: Call, cursor: Cursor = "", limit: Limit = 100) -> Answer:
    """List your own secrets. An API token has none."""
    found = [each for each in await personal.list_personal(request.here) if each.name > cursor]
    return page(found, limit, _own, lambda each: each.name)


@put(_PERSONAL + "/{name:str}", opt=needs("operator"), takes=PersonalFields, gives=PersonalSecret)
async def save_personal_secret(request: Call, name: FromPath[str]) -> Answer:
    """Create or replace a secret of your own. This needs a sign-in, not a token."""
    fields = await request.fields(PersonalFields)
    return answer(_own(await personal.save_personal(request.here, name, fields)))


@delete(_PERSONAL + "/{name:str}", opt=needs("operator"))
async def delete_personal_secret(request: Call, name: FromPath[str]) -> None:
    """Delete a secret of your own."""
    await personal.delete_personal(request.here, name)
