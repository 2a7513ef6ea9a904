"""Lists and edits State values for the API and pages. An empty `flow` means the shared keys."""

from headrace.base.data import Json
from headrace.base.database import Row
from headrace.base.errors import Conflict, Invalid, NotFound
from headrace.engine.flows.drafts import get_flow
from headrace.features.state.store import Space
from headrace.tenants.scope import Scope


async def _namespace(scope: Scope, flow: str, test: bool, search_text: str = "") -> Space:
    if "\0" in search_text:
        raise Invalid("A key cannot hold a null character.")
    return Space(scope.solution.id, (await get_flow(scope, flow)).id if flow else None, test)


async def list_values(
    scope: Scope, flow: str, test: bool, after: str, search: str, limit: int
) -> list[Row]:
    namespace = await _namespace(scope, flow, test, after + search)
    return await namespace.page(scope.db, after, search, limit)


async def set_value(
    scope: Scope, flow: str, test: bool, key: str, value: Json, new: bool = False
) -> Row:
    namespace = await _namespace(scope, flow, test)
    async with scope.platform.db.transaction() as tx:
        key = await namespace.resolve(tx, key)
        await namespace.lock(tx, key)
        if new and await namespace.read(tx, key):
            raise Conflict(f"'{key}' already has a value. Edit that one.", "name_taken")
        return await namespace.write(tx, key, value, None)


async def delete_value(scope: Scope, flow: str, test: bool, key: str) -> None:
    """The key is not trimmed, so that deleting "a " twice cannot also delete "a"."""
    namespace = await _namespace(scope, flow, test, key)
    async with scope.platform.db.transaction() as tx:
        await namespace.lock(tx, key)
        if await namespace.delete(tx, key) is None:
            raise NotFound(f"There is no State key {key[:200]!r}.")
