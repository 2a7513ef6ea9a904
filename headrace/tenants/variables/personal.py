"""A member's own secrets. Nobody else can list, change or use them."""

from typing import Annotated

from pydantic import Field
from sqlmodel import col, select

from headrace.base.errors import Forbidden, NotFound
from headrace.tenants.connections.kinds import SettingsModel
from headrace.tenants.scope import Scope
from headrace.tenants.variables.names import checked_variable_name, is_name
from headrace.tenants.variables.store import Hosts, sealed_secret
from headrace.tenants.variables.tables import PersonalSecret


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
    """Empty for an API token."""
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


async def delete_personal(scope: Scope, name: str) -> None:
    if (secret := await find_personal(scope, _owner(scope), name)) is None:
        raise NotFound(f"You have no personal secret {name[:80]!r}.")
    async with scope.transaction() as tx:
        await tx.orm.delete(secret)
