"""Keeps the files that people choose in a form."""

import asyncio
import hashlib
from contextlib import suppress
from typing import TYPE_CHECKING

from headrace.base.data import Json
from headrace.base.errors import Conflict, NotFound
from headrace.engine.files.disk import drafting
from headrace.engine.files.paths import safe_name
from headrace.engine.files.references import Reference
from headrace.engine.files.stores import Place, Store, open_store, save_store
from headrace.engine.files.tables import FileStore
from headrace.engine.inputs import Chosen
from headrace.engine.runs.record import Context
from headrace.tenants.scope import Scope

if TYPE_CHECKING:
    from headrace.engine.runtime import Engine

STORE = "uploads"


async def keep_uploads(
    engine: "Engine", scope: Scope, values: Json, visit: str, cause: Context | None = None
) -> Json:
    """The values, with a reference for each file. The same file from the same `visit` gets the
    same reference, so a form that is sent twice is still one answer."""
    if type(values) is not dict or Chosen not in map(type, values.values()):
        return values
    async with open_store(scope, await _store(scope)) as store:
        return {
            name: await _keep(engine, store, value, visit, cause)
            if type(value) is Chosen
            else value
            for name, value in values.items()
        }


async def _store(scope: Scope) -> FileStore:
    with suppress(NotFound):
        return await scope.read(FileStore, STORE)
    with suppress(Conflict):
        await save_store(scope, STORE, Place(), new=True)
    return await scope.read(FileStore, STORE)


async def _keep(
    engine: "Engine", store: Store, chosen: Chosen, visit: str, cause: Context | None
) -> Reference:
    platform = engine.platform
    content = (await asyncio.to_thread(hashlib.sha256, chosen.content)).hexdigest()
    path = f"{platform.cipher.sign(f'upload {visit} {content}')[:20]}/{safe_name(chosen.name)}"
    async with drafting(platform.files) as draft:
        await asyncio.to_thread(draft.write, chosen.content)
        try:
            return await store.put(engine, path, draft, False, cause)
        except Conflict:
            if found := await store.shelf.stat(path):
                return store.reference(found)
            raise
