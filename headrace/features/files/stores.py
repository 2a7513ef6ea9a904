"""A File Store at work, wherever its files are."""

import asyncio
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING

from pydantic import BaseModel, ConfigDict

from headrace.base import data
from headrace.base.database import Sql
from headrace.base.errors import Conflict, Invalid, NotFound, TooLarge
from headrace.base.names import checked_slug
from headrace.base.network.guard import NetworkError
from headrace.base.scrubbing import Scrubber
from headrace.engine.declarations.file_paths import FolderPath, Glob
from headrace.engine.declarations.files import FileReference
from headrace.engine.dispatch.events import raise_event
from headrace.engine.flows.resources import deleting
from headrace.engine.runs.record import Context
from headrace.features.files.backend import (
    Stat,
    StorageBackend,
    StoreFailed,
    check_file_size,
    missing,
)
from headrace.features.files.disk import Disk, FilesFolder
from headrace.features.files.references import reference_to
from headrace.features.files.tables import FileStore
from headrace.tenants import quotas
from headrace.tenants.connections.store import open_connection
from headrace.tenants.connections.tables import Connection
from headrace.tenants.scope import Scope

if TYPE_CHECKING:
    from headrace.engine.runs.engine import Engine

MAX_MATCHES = 25_000

_NOTE_ORIGIN = Sql("""
INSERT INTO file_origins VALUES (:store_id, :path, :version, :context)
ON CONFLICT (store_id, path) DO UPDATE SET version = excluded.version, context = excluded.context
""")
_FORGET_ORIGIN = Sql("DELETE FROM file_origins WHERE store_id = :store_id AND path = :path")


class Place(BaseModel):
    """With neither field, the files are on the server's disk."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    connection: str | None = None
    """An S3 Connection."""
    prefix: FolderPath = ""
    """The folder of the bucket that the store keeps to."""


async def save_store(scope: Scope, slug: str, place: Place, new: bool = False) -> None:
    async with scope.transaction() as tx:
        await scope.take_turn(tx, FileStore)
        if place.connection is not None:
            connection = await scope.find(tx, Connection, place.connection, lock=True)
            if connection is None or connection.type != "s3":
                message = f"This Solution has no S3 Connection {place.connection[:80]!r}."
                raise Invalid(message, "boundary")
        elif place.prefix:
            raise Invalid("Only a store in S3 has a prefix.", "invalid_request")
        row = await scope.find(tx, FileStore, checked_slug(slug), lock=True)
        if row and new:
            raise Conflict(f"There is already a File Store '{slug}'.", "slug_taken")
        if row and (row.connection is None) != (place.connection is None):
            message = f"'{slug}' cannot change between disk and S3: its files would be left behind."
            raise Conflict(message, "kind_differs")
        row = row or FileStore(solution_id=scope.solution.id, slug=slug)
        row.connection, row.prefix = place.connection, place.prefix
        tx.orm.add(row)


async def found_or_made(scope: Scope, slug: str) -> FileStore:
    with suppress(NotFound):
        return await scope.read(FileStore, slug)
    with suppress(Conflict):
        await save_store(scope, slug, Place(), new=True)
    return await scope.read(FileStore, slug)


async def delete_store(scope: Scope, slug: str) -> None:
    """Files on disk go with it. Those in S3 stay."""
    async with deleting(scope, FileStore, slug) as (tx, row):
        root = _root(scope, row)
        tx.after(lambda: asyncio.to_thread(shutil.rmtree, root, ignore_errors=True))


def _root(scope: Scope, row: FileStore) -> Path:
    return scope.platform.service(FilesFolder).path / scope.tenant.id / scope.solution.id / row.id


@dataclass(slots=True)
class Store:
    scope: Scope
    row: FileStore
    backend: StorageBackend

    def reference(self, found: Stat) -> FileReference:
        return reference_to(self.scope.platform.cipher, self.row.id, self.row.slug, found)

    async def matching(self, pattern: str, outside: tuple[str, ...] = ()) -> list[Stat]:
        """By path, leaving out the folders in `outside`."""
        glob, found = Glob.of(pattern), list[Stat]()

        def take(files: list[Stat]) -> None:
            found.extend(
                f for f in files if not f.path.startswith(outside) and glob.matches(f.path)
            )
            if len(found) > MAX_MATCHES:
                raise TooLarge(f"More files match {pattern!r} than the limit of {MAX_MATCHES:,}.")

        if glob.deep:
            async for files in self.backend.walk(glob.folder):
                await asyncio.to_thread(take, files)
        else:
            await asyncio.to_thread(take, (await self.backend.children(glob.folder))[1])
        return sorted(found, key=lambda file: file.path)

    async def check_room(self, size: int, take: bool = False) -> None:
        """Files in S3 count against no quota."""
        if self.row.connection is None:
            await quotas.check_room(self.scope, size, take)

    async def put(
        self,
        engine: "Engine",
        path: str,
        draft: IO[bytes],
        overwrite: bool,
        cause: Context | None = None,
    ) -> FileReference:
        """Also raises `file.created`. `cause` is the context of the run that writes."""
        check_file_size(size := draft.seek(0, 2))
        await self.check_room(size, take=True)
        found = await self.backend.put(path, draft, overwrite)
        file = self.reference(found)
        async with self.scope.platform.db.transaction() as tx:
            if cause and (cause.test or cause.chain):
                context = data.encode(Context(test=cause.test, chain=cause.chain))
                await _NOTE_ORIGIN.all(
                    tx, store_id=self.row.id, path=path, version=found.version, context=context
                )
            await raise_event(engine, tx, self.scope, "file.created", file, cause)
        return file

    async def delete(self, path: str) -> None:
        if not await self.backend.stat(path):
            raise missing(path)
        await self.backend.delete(path)
        await _FORGET_ORIGIN.all(self.scope.db, store_id=self.row.id, path=path)


@asynccontextmanager
async def open_store(scope: Scope, row: FileStore) -> AsyncIterator[Store]:
    if row.connection is None:
        yield Store(scope, row, Disk(_root(scope, row)))
        return
    from headrace.features.files.bucket import Bucket

    lent = open_connection(scope, await scope.read(Connection, row.connection), Scrubber())
    try:
        async with lent.settings.opened(scope.platform.network.guard) as bucket:
            yield Store(scope, row, Bucket(bucket, row.prefix, scope.platform))
    except NetworkError as fault:
        message = f"The File Store '{row.slug}' failed. {lent.scrubber.text(fault.message)}"
        raise StoreFailed(message, fault.code, passing=fault.passing) from None
