"""Copies of stored files that outlast any change to the original, until they expire."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from headrace.base.names import new_id
from headrace.base.times import Timestamp
from headrace.features.files.backend import missing
from headrace.features.files.disk import Disk, FilesFolder
from headrace.features.files.sources import FoundFile
from headrace.features.files.stores import Store
from headrace.features.files.tables import FileStore
from headrace.tenants import quotas
from headrace.tenants.platform import Platform
from headrace.tenants.scope import Scope

_FOLDER = "copies"
"""It lies among a Solution's File Stores, so it is measured, backed up and deleted with them."""


def _disk_of(scope: Scope) -> Disk:
    files = scope.platform.service(FilesFolder).path
    return Disk(files / scope.tenant.id / scope.solution.id / _FOLDER)


async def keep_copy(scope: Scope, source: FoundFile, until: Timestamp) -> str:
    """Return the copy's id. A file on disk is linked, since none is ever changed in place."""
    await quotas.check_room(scope, source.size, take=True)
    copy = f"{until:.0f}-{new_id()}"
    async with source.open() as file:
        await _disk_of(scope).link(file, copy)
    return copy


@asynccontextmanager
async def find_copy(scope: Scope, copy: str, name: str) -> AsyncIterator[FoundFile]:
    disk = _disk_of(scope)
    if not (found := await disk.stat(copy)):
        raise missing(name)
    unlisted = FileStore(solution_id=scope.solution.id, slug=_FOLDER)
    yield FoundFile(Store(scope, unlisted, disk), found, name)


def delete_expired_copies(platform: Platform) -> None:
    """It blocks, so call it in a thread."""
    for copy in platform.service(FilesFolder).path.glob(f"*/*/{_FOLDER}/*"):
        if int(copy.name.partition("-")[0]) < platform.clock.now():
            copy.unlink(missing_ok=True)
