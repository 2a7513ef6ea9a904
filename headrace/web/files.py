"""Files in and out over HTTP, streamed."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from urllib.parse import quote

from litestar.response import Stream

from headrace.engine.declarations.file_paths import content_type_of
from headrace.features.files.sources import Source
from headrace.features.files.stores import Store, open_store
from headrace.features.files.tables import FileStore
from headrace.tenants.scope import Scope

_NEVER_A_PAGE = {
    "content-security-policy": "sandbox; default-src 'none'",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "private, no-store",
}
_ACTIVE = ("html", "xml", "script", "css")
"""A page of the platform would take a file of such a type for one of its own."""


@asynccontextmanager
async def store_named(scope: Scope, slug: str) -> AsyncIterator[Store]:
    async with open_store(scope, await scope.read(FileStore, slug)) as store:
        yield store


def streamed(chunks: AsyncIterator[bytes], name: str, media_type: str) -> Stream:
    """A download that is made as it is sent. `name` is written into a header as it is."""
    headers = _NEVER_A_PAGE | {"content-disposition": f'attachment; filename="{name}"'}
    return Stream(chunks, headers=headers, media_type=media_type)


async def attachment(finding: AbstractAsyncContextManager[Source]) -> Stream:
    """The file as a download. It is opened before the answer begins, so it can be refused."""
    headers = dict(_NEVER_A_PAGE)

    async def body() -> AsyncIterator[bytes]:
        async with finding as source, source.read() as chunks:
            kind, name = content_type_of(source.name), quote(source.name, "")
            headers["content-type"] = "application/octet-stream" if kind.endswith(_ACTIVE) else kind
            headers["content-disposition"] = f"attachment; filename*=UTF-8''{name}"
            headers["content-length"] = str(source.found.size)
            yield b""
            async for chunk in chunks:
                yield chunk

    await anext(chunks := body())
    return Stream(chunks, headers=headers, media_type=headers["content-type"])
