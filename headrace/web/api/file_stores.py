"""File Stores and their files."""

from typing import Annotated

from litestar import delete, get, put
from litestar.params import FromPath, QueryParameter
from litestar.response import Stream

from headrace.base.data import Json
from headrace.engine.declarations.file_paths import checked_path
from headrace.engine.declarations.files import FileReference
from headrace.features.files import stores, tables
from headrace.features.files.backend import check_file_size, taken
from headrace.features.files.disk import drafting, fill
from headrace.features.files.sources import at_path
from headrace.tenants.scope import Scope
from headrace.web.files import attachment, store_named
from headrace.web.guard import needs
from headrace.web.request import Call
from headrace.web.resources import ResourceApi, ResourceShape
from headrace.web.responses import Answer, Cursor, Limit, Page, answer, page

Pattern = Annotated[str, QueryParameter(description="Such as `incoming/*.csv`.")]
Overwrite = Annotated[bool, QueryParameter(description="Whether it may replace a file.")]
_BYTES = "application/octet-stream"


class FileStore(ResourceShape):
    connection: str | None
    prefix: str


def _shown(scope: Scope, row: tables.FileStore) -> dict[str, Json]:
    return {"connection": row.connection, "prefix": row.prefix}


STORES = ResourceApi(tables.FileStore, _shown, FileStore, "builder", stores.delete_store)
lister, reader, deleter = STORES.routes()
FILE = STORES.one + "/files/{path:path}"


@put(STORES.one, opt=needs("builder"), takes=stores.Place, gives=FileStore)
async def save_file_store(request: Call, slug: FromPath[str]) -> Answer:
    """Create or change a File Store. With `{}`, its files are on the server's disk."""
    await stores.save_store(request.here, slug, await request.fields(stores.Place))
    return answer(await STORES.read(request.here, slug))


@get(STORES.one + "/files", opt=needs("viewer"), gives=Page[FileReference])
async def list_files(
    request: Call,
    slug: FromPath[str],
    pattern: Pattern = "**",
    cursor: Cursor = "",
    limit: Limit = 100,
) -> Answer:
    """List a store's files, by path. Each is a reference that a flow can be given."""
    async with store_named(request.here, slug) as store:
        found = [file for file in await store.matching(checked_path(pattern)) if file.path > cursor]
        return page(found, limit, store.reference, lambda file: file.path)


@put(
    FILE,
    opt=needs("operator"),
    request_max_body_size=None,
    takes=bytes,
    takes_as=_BYTES,
    gives=FileReference,
)
async def upload_file(
    request: Call, slug: FromPath[str], path: FromPath[str], overwrite: Overwrite = True
) -> Answer:
    """Store the body as a file, of up to 5 GB. It appears whole or not at all."""
    scope, path = request.here, checked_path(path[1:])
    check_file_size(request.content_length or 0)
    async with store_named(scope, slug) as store, drafting(scope.platform) as draft:
        if not overwrite and await store.backend.stat(path):
            raise taken(path)
        await store.check_room(request.content_length or 0)
        await fill(draft, request.stream())
        return answer(await store.put(request.engine, path, draft, overwrite))


@get(FILE, opt=needs("viewer"), gives=bytes, gives_as=_BYTES)
async def download_file(request: Call, slug: FromPath[str], path: FromPath[str]) -> Stream:
    """Read a file's bytes."""
    row = await request.here.read(tables.FileStore, slug)
    return await attachment(at_path(request.here, row, path[1:]))


@delete(FILE, opt=needs("operator"))
async def delete_file(request: Call, slug: FromPath[str], path: FromPath[str]) -> None:
    """Delete a file."""
    async with store_named(request.here, slug) as store:
        await store.delete(checked_path(path[1:]))
