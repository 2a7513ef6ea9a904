"""Response schemas for Variables and personal secrets."""

from datetime import datetime

from typing_extensions import TypedDict

from headrace.base import data
from headrace.base.columns import dump_row
from headrace.base.data import Json
from headrace.base.times import to_datetime
from headrace.engine.flows.breaks import saving
from headrace.engine.flows.resources import ResourceService, ResourceShape, refuse_if_used
from headrace.tenants.scope import Scope
from headrace.tenants.variables import store, tables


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


def _serialize(scope: Scope, row: tables.Variable) -> dict[str, Json]:
    value = None if row.secret or row.value is None else data.decode(row.value)
    public = ("type", "secret", "required", "hosts", "description", "edited_at", "edited_by")
    return {"value": value, "has_value": row.value is not None} | dump_row(row, public)


async def _remove(scope: Scope, name: str) -> None:
    async with store.changing(scope) as tx:
        row = await scope.load(tx, tables.Variable, name)
        if row.secret:
            scope.require("admin")
        await refuse_if_used(scope, tx, row)
        await tx.orm.delete(row)


VARIABLES = ResourceService(tables.Variable, _serialize, Variable, remove=_remove)


def serialize_personal_secret(secret: tables.PersonalSecret) -> PersonalSecret:
    return PersonalSecret(
        name=secret.name, hosts=secret.hosts, edited_at=to_datetime(secret.edited_at)
    )


async def save_variable(
    scope: Scope, name: str, fields: store.VariableFields, new: bool = False
) -> None:
    async with saving(scope, tables.Variable, name) as joined:
        await store.save_variable(joined, name, fields, new)
