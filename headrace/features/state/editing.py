"""State values as a person or a program sees and changes them. No `flow` means the shared keys."""

from headrace.base.data import Json
from headrace.base.database import Row
from headrace.base.errors import Conflict, Invalid, NotFound
from headrace.engine.flows.drafts import get_flow
from headrace.features.state.store import Space
from headrace.tenants.scope import Scope


async def _space(scope: Scope, flow: str, test: bool, sought: str = "") -> Space:
    if "\0" in sought:
        raise Invalid("A key cannot hold a null character.")
    return Space(scope.solution.id, (await get_flow(scope, flow)).id if flow else None, test)


async def list_values(
    scope: Scope, flow: str, test: bool, after: str, search: str, limit: int
) -> list[Row]:
    space = await _space(scope, flow, test, after + search)
    return await space.page(scope.db, after, search, limit)


async def set_value(
    scope: Scope, flow: str, test: bool, key: str, value: Json, new: bool = False
) -> Row:
    space = await _space(scope, flow, test)
    async with scope.platform.db.transaction() as tx:
        key = await space.resolve(tx, key)
        await space.lock(tx, key)
        if new and await space.read(tx, key):
            raise Conflict(f"'{key}' already has a value. Edit that one.", "name_taken")
        return await space.write(tx, key, value, None)


async def delete_value(scope: Scope, flow: str, test: bool, key: str) -> None:
    """Only the key as it is stored, so that deleting "a " twice cannot delete "a" too."""
    space = await _space(scope, flow, test, key)
    async with scope.platform.db.transaction() as tx:
        await space.lock(tx, key)
        if await space.delete(tx, key) is None:
            raise NotFound(f"There is no State key {key[:200]!r}.")
