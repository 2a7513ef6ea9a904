"""Keeps the files that people choose in a form."""

import asyncio
import hashlib
from typing import TYPE_CHECKING

from headrace.base.data import Json
from headrace.base.errors import Conflict
from headrace.engine.files.disk import drafting
from headrace.engine.files.paths import safe_name
from headrace.engine.files.references import Reference
from headrace.engine.files.stores import Store, found_or_made, open_store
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
    async with open_store(scope, await found_or_made(scope, STORE)) as store:
        return {
            name: await _keep(engine, store, value, visit, cause)
            if type(value) is Chosen
            else value
            for name, value in values.items()
        }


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
