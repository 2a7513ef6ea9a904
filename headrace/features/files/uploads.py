"""Stores the files that are uploaded in a form or in a multipart request."""

import asyncio
import hashlib
from dataclasses import replace

from cachetools import TTLCache

from headrace.base import data
from headrace.base.data import Json
from headrace.base.database import Executor, Sql
from headrace.base.errors import Conflict, TooLarge
from headrace.base.names import digest, new_id
from headrace.base.offload import compute
from headrace.engine.declarations.files import FileReference, content_type_of, safe_name
from headrace.engine.declarations.inputs import UploadedFile
from headrace.engine.declarations.outcomes import RETRIABLE
from headrace.engine.flows.versions import Target
from headrace.engine.runs.engine import Engine
from headrace.engine.runs.record import Context
from headrace.engine.runs.requests import RunRequest
from headrace.engine.runs.screening import screen
from headrace.engine.runs.starting import StaleTarget, is_used
from headrace.features.files.disk import Disk, scratch_file
from headrace.features.files.stores import Store, get_or_create_store, open_store
from headrace.features.files.tables import FileStore
from headrace.tenants.scope import Scope

STORE = "uploads"
MAX_BYTES, MAX_FILES = 5 * 1024**3, 25_000
_FULL = (
    "No more files can be taken: the File Store 'uploads' is at its limit of 5 GB or 25,000 files. "
    "Please tell whoever runs this flow."
)
_RECORD = Sql("""
WITH held AS (
    INSERT INTO upload_holders SELECT id, :folder::text FROM runs WHERE id = :run
    ON CONFLICT DO NOTHING)
INSERT INTO uploads (store_id, path, folder) VALUES (:store_id, :path, :folder::text)
ON CONFLICT (store_id, path) DO UPDATE SET uploaded_at = clock_now()
""")
_VERSIONS_HOLDING = Sql("""
SELECT version_id, count(*) FROM (
    SELECT r.id, version_id, payload FROM flows f
    JOIN open_runs o ON o.flow_id = f.id JOIN runs r ON r.id = o.id WHERE f.solution_id = :within
    UNION ALL
    SELECT r.id, version_id, payload FROM flows f JOIN runs r ON r.flow_id = f.id
    WHERE f.solution_id = :within AND status <> 'success' AND status = ANY(:retriable::text[])
) r
WHERE EXISTS (SELECT FROM upload_holders WHERE run_id = r.id)
    OR EXISTS (SELECT FROM unnest(:marks::bytea[]) mark WHERE position(mark IN payload) > 0)
GROUP BY version_id
""")
_SIZES: TTLCache[str, list[int]] = TTLCache(100, ttl=10)
"""The files' sizes, by store. What other processes add or delete is seen when this expires."""


async def save_uploads(
    engine: Engine,
    scope: Scope,
    values: Json,
    visit: str,
    cause: Context | None = None,
    run_id: str | None = None,
) -> Json:
    """Store the files among the values, and replace each by its reference. The same file from the
    same `visit` gets the same reference, so a form that is sent twice is still one answer.

    `run_id` is the run that gets them, unless it gets them as its payload."""
    files = _files_in(values)
    if not files:
        return values
    async with open_store(scope, await get_or_create_store(scope, STORE)) as store:
        await _reserve_space(store, [len(each.content) for each in files])
        saved = [await _save(engine, store, each, visit, cause, run_id) for each in files]
    return _replaced(values, saved)


def _with_placeholders(values: Json) -> Json:
    """Replace each file by a reference that depends only on its name and content."""
    return _replaced(values, [_placeholder(each) for each in _files_in(values)])


def _placeholder(chosen: UploadedFile) -> FileReference:
    name = safe_name(chosen.name)
    return FileReference(
        store=STORE,
        path=name,
        name=name,
        size=len(chosen.content),
        content_type=content_type_of(name),
        modified_at="",
        signature=hashlib.sha256(chosen.content).hexdigest(),
    )


def _files_in(values: Json) -> list[UploadedFile]:
    held = values.values() if isinstance(values, dict) else ()
    listed = (value if type(value) is list else [value] for value in held)
    return [each for value in listed for each in value if type(each) is UploadedFile]


def _replaced(values: dict[str, Json], references: list[FileReference]) -> dict[str, Json]:
    left = iter(references)

    def one(value: Json) -> Json:
        return next(left) if type(value) is UploadedFile else value

    return {k: list(map(one, v)) if type(v) is list else one(v) for k, v in values.items()}


async def _reserve_space(store: Store, wanted: list[int]) -> None:
    """Anyone can send a public form, and must not be able to fill the server's disk."""
    if not isinstance(store.backend, Disk):
        return
    if (sizes := _SIZES.get(store.row.id)) is None:
        sizes = _SIZES.setdefault(store.row.id, await asyncio.to_thread(store.backend.sizes))
    if len(sizes) + len(wanted) > MAX_FILES or sum(sizes) + sum(wanted) > MAX_BYTES:
        raise TooLarge(_FULL, "store_full")
    sizes += wanted


async def _save(
    engine: Engine,
    store: Store,
    chosen: UploadedFile,
    visit: str,
    cause: Context | None,
    run_id: str | None,
) -> FileReference:
    platform = engine.platform
    content = (await asyncio.to_thread(hashlib.sha256, chosen.content)).hexdigest()
    folder = platform.cipher.sign(f"upload {visit} {content}")[:20]
    path = f"{folder}/{safe_name(chosen.name)}"
    await _RECORD.all(platform.db.pool, store_id=store.row.id, path=path, folder=folder, run=run_id)
    async with scratch_file(platform) as draft:
        await asyncio.to_thread(draft.write, chosen.content)
        try:
            return await store.put(engine, path, draft, False, cause)
        except Conflict:
            if found := await store.backend.stat(path):
                return store.reference(found)
            raise


_UNCHANGED = Sql("SELECT FROM flows WHERE id = :id AND stamp = :stamp")


async def save_request_files(engine: Engine, target: Target, request: RunRequest) -> RunRequest:
    """Store its files, unless the delivery is filtered out, repeated, or used an old secret."""
    version, platform, sent = target.version, engine.platform, request.payload
    preview = await asyncio.to_thread(_with_placeholders, sent)
    request = replace(request, payload=preview, fingerprint=digest(data.encode(preview).decode()))
    if not await _UNCHANGED.all(platform.db.pool, id=version.flow_id, stamp=target.stamp):
        raise StaleTarget
    key = request.stored_key(version) if request.key else None
    if await is_used(engine, key):
        return request
    if not await compute(version.scope.tenant.id, screen, target, request, platform.clock):
        return request
    saved = await save_uploads(engine, version.scope, sent, key.hex() if key else new_id())
    return replace(request, payload=saved)


async def count_holders(on: Executor, store: FileStore) -> dict[str, int]:
    """Count the open and retryable runs that hold an upload, by the id of their version."""
    marks = [f'"store":"{slug}"'.encode() for slug in store.slugs]
    rows = await _VERSIONS_HOLDING.all(
        on, within=store.solution_id, retriable=RETRIABLE, marks=marks
    )
    return {row["version_id"]: row["count"] for row in rows}
