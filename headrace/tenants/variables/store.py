"""A Solution's Variables, and members' personal secrets, which nobody else can list or use."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from decimal import Decimal
from typing import Annotated, Literal, TypeAlias

from pydantic import AfterValidator, Field, StrictBool
from sqlmodel import col, select

from headrace.base import data
from headrace.base.data import Json
from headrace.base.database import Sql, Transaction
from headrace.base.errors import Conflict, Forbidden, InvalidField, NotFound, TooLarge
from headrace.base.scrubbing import LIMIT, can_mask
from headrace.tenants.connections.kinds import SettingsModel
from headrace.tenants.scope import Scope
from headrace.tenants.variables.names import checked_host, checked_variable_name, is_name
from headrace.tenants.variables.tables import PersonalSecret, Variable

Type: TypeAlias = Literal["text", "number", "boolean", "list", "object", "any"]
Hosts: TypeAlias = list[Annotated[str, AfterValidator(checked_host)]]

_MAX_TOTAL = 256 * 1024
"""The limit on a Solution's Variables together, since every run stores a copy."""
_PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "text": (str,),
    "number": (int, Decimal),
    "boolean": (bool,),
    "list": (list,),
    "object": (dict,),
}

_VALUES = Sql("""
SELECT name, value FROM variables, unnest(former_slugs || slug::text) name
WHERE solution_id = :within AND NOT secret AND value IS NOT NULL ORDER BY name
""")
_TOTAL = Sql("""
SELECT coalesce(sum(length(value) * (1 + cardinality(former_slugs))), 0) FROM variables
WHERE solution_id = :within AND NOT secret
""")
_BUMP_STAMPS = Sql("""
UPDATE flows SET stamp = stamp + 1
WHERE id IN (SELECT id FROM flows WHERE solution_id = :within ORDER BY id FOR NO KEY UPDATE)
""")


class VariableFields(SettingsModel):
    """What is left out stays as it is."""

    value: Json = None
    """Null takes the value away."""
    type: Type = "any"
    secret: StrictBool = False
    """Encrypted, never shown again, and used as `SECRET::name::`."""
    required: StrictBool = False
    """No flow can be enabled while it has no value."""
    hosts: Annotated[Hosts, Field(max_length=50)] = Field([])
    """The only hosts that a secret may be sent to, such as `*.example.com`."""
    description: Annotated[str, Field(max_length=500)] = ""


async def values_of(scope: Scope) -> dict[str, Json]:
    """Return `$.vars` for a run that is created now."""
    rows = await _VALUES.all(scope.db, within=scope.solution.id)
    return {name: data.decode(value) for name, value in rows}


async def variables_changed(scope: Scope, tx: Transaction) -> None:
    """Check the limit, and bump every flow's stamp, so that no process uses cached values."""
    if (await _TOTAL.all(tx, within=scope.solution.id))[0][0] > _MAX_TOTAL:
        raise TooLarge("A Solution's Variables would pass their limit of 256 KB together.")
    await _BUMP_STAMPS.all(tx, within=scope.solution.id)


@asynccontextmanager
async def changing(scope: Scope) -> AsyncIterator[Transaction]:
    async with scope.transaction() as tx:
        await scope.lock_kind(tx, Variable)
        yield tx
        await variables_changed(scope, tx)


async def save_variable(scope: Scope, name: str, fields: VariableFields, new: bool = False) -> None:
    """Create or update a Variable. With `new`, refuse to update."""
    async with changing(scope) as tx:
        row = await scope.find(tx, Variable, checked_variable_name(name))
        if row and new:
            raise row.name_taken(name, "a Variable")
        row = row or Variable(solution_id=scope.solution.id, slug=name)
        if row.secret or fields.secret:
            scope.require("admin")
        given = {key: getattr(fields, key) for key in fields.model_fields_set}
        value = given.pop("value") if "value" in given else _current_value(scope, row, given)
        row.sqlmodel_update(given)
        if row.hosts and not row.secret:
            if "hosts" in given:
                raise InvalidField("hosts", "Only a secret can be tied to hosts.", "invalid_value")
            row.hosts = []
        row.value = None if value is None else _encode_value(scope, row, value)
        row.edited_at, row.edited_by = scope.platform.clock.now(), scope.actor
        tx.orm.add(row)


def _current_value(scope: Scope, row: Variable, given: dict[str, Json]) -> Json:
    if row.value is None or not row.secret:
        return row.value and data.decode(row.value)
    hosts = set(given.get("hosts", row.hosts))
    if given.get("secret") is False or (row.hosts and not (hosts and hosts <= set(row.hosts))):
        message = "Enter it again. A stored secret is not shown, or sent to more hosts."
        raise InvalidField("value", message, "value_needed")
    return scope.platform.cipher.open(row.value)


def _encode_value(scope: Scope, row: Variable, value: Json) -> bytes:
    kinds = _PYTHON_TYPES.get(row.type)
    if kinds and type(value) not in kinds:
        message = f"This must be {data.name_of(kinds[0])}, not {data.describe(value)}."
        raise InvalidField("value", message, "invalid_value")
    return sealed_secret(scope, value) if row.secret else data.encode(value)


def sealed_secret(scope: Scope, value: Json) -> bytes:
    if type(value) is not str or not value.strip() or not can_mask(value):
        message = f"A secret is text of {LIMIT}."
        raise InvalidField("value", message, "invalid_value")
    return scope.platform.cipher.seal(value)


async def check_required_variables(scope: Scope, tx: Transaction) -> None:
    query = scope.select(Variable).where(col(Variable.required), col(Variable.value).is_(None))
    if names := sorted(variable.slug for variable in await tx.orm.exec(query)):
        message = f"Give these required Variables a value first: {', '.join(names)}."
        raise Conflict(message, "variable_required", variables=names)


class PersonalFields(SettingsModel):
    value: str
    hosts: Annotated[Hosts, Field(min_length=1, max_length=50)]
    """The only hosts that it may be sent to, whoever wrote the flow."""


def _owner(scope: Scope) -> str:
    if scope.person is None or scope.token:
        message = "Personal secrets belong to a person who is signed in, not to an API token."
        raise Forbidden(message, "person_needed")
    return scope.person.id


async def list_personal(scope: Scope) -> list[PersonalSecret]:
    """List the caller's personal secrets. An API token has none."""
    query = select(PersonalSecret).where(
        PersonalSecret.tenant_id == scope.tenant.id,
        PersonalSecret.user_id == (scope.person and scope.person.id),
    )
    async with scope.transaction() as tx:
        found = await tx.orm.exec(query.order_by(col(PersonalSecret.name)))
        return [] if scope.token else list(found)


async def find_personal(scope: Scope, person_id: str, name: str) -> PersonalSecret | None:
    key = (scope.tenant.id, person_id, name)
    async with scope.transaction() as tx:
        return await tx.orm.get(PersonalSecret, key) if is_name(name) else None


async def save_personal(scope: Scope, name: str, fields: PersonalFields) -> PersonalSecret:
    secret = PersonalSecret(
        tenant_id=scope.tenant.id,
        user_id=_owner(scope),
        name=checked_variable_name(name),
        value=sealed_secret(scope, fields.value),
        hosts=fields.hosts,
        edited_at=scope.platform.clock.now(),
    )
    async with scope.transaction() as tx:
        return await tx.orm.merge(secret)


async def get_personal(scope: Scope, name: str) -> PersonalSecret:
    if (secret := await find_personal(scope, _owner(scope), name)) is None:
        raise NotFound(f"You have no personal secret {name[:80]!r}.")
    return secret


async def delete_personal(scope: Scope, name: str) -> None:
    secret = await get_personal(scope, name)
    async with scope.transaction() as tx:
        await tx.orm.delete(secret)
