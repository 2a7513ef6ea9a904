"""Sends a file out, streamed."""

import posixpath
from collections.abc import AsyncIterator
from contextlib import suppress

from headrace.base.errors import Conflict
from headrace.engine.calls import as_step_error, send
from headrace.engine.context import StepContext
from headrace.engine.files.disk import chunks_of
from headrace.engine.files.paths import content_type_of
from headrace.engine.files.sources import Source
from headrace.engine.steps.send_file import Output, SendFile
from headrace.tenants.connections.declare import Lent
from headrace.tenants.connections.kinds.http import Http
from headrace.tenants.connections.kinds.sftp import Sftp
from headrace.tenants.network.guard import NetworkError
from headrace.tenants.network.messages import Request, Upload, around_file


async def by_http(
    run: StepContext, source: Source, config: SendFile, through: Lent[Http] | None
) -> Output:
    kind, size, before, after = content_type_of(source.name), source.found.size, b"", b""
    headers = {"content-type": kind, "idempotency-key": run.idempotency_key}
    headers |= {name.lower(): value for name, value in config.headers.items()}
    if config.body_type == "multipart":
        parts = around_file(config.fields, config.field, source.name, kind)
        before, after, headers["content-type"] = parts
    async with source.open() as file:

        async def chunks() -> AsyncIterator[bytes]:
            yield before
            async for chunk in chunks_of(file):
                yield chunk
            yield after

        body = Upload(len(before) + size + len(after), chunks)
        reply = await send(
            run, Request(config.method, config.url or "", {}, headers, body), through
        )
    output = Output(
        size=size, path=None, status_code=reply.status, headers=reply.headers, body=reply.body
    )
    if reply.failure:
        reply.failure.output = output
        raise reply.failure
    return output


async def by_sftp(run: StepContext, source: Source, config: SendFile, to: Lent[Sftp]) -> Output:
    """Under a hidden name first, so that the other side never sees part of the file. Only the
    renaming can have an unknown outcome."""
    from asyncssh import SFTPError, SFTPOpUnsupported

    path = posixpath.join(to.settings.folder, config.path or source.name)
    folder = posixpath.dirname(path)
    hidden = posixpath.join(folder, f".{run.idempotency_key}.part")
    try:
        async with to.settings.opened(run.platform.network.guard) as client:
            if (exists := await client.exists(path)) and not config.overwrite:
                message = f"The server already has {path!r}, and 'overwrite' is off."
                raise Conflict(message, "file_exists")
            if not await client.exists(folder):
                await client.makedirs(folder, exist_ok=True)
            try:
                async with client.open(hidden, "wb") as remote:
                    async for chunk in source.chunks():
                        await remote.write(chunk)
                run.unsent = False
                try:
                    await (client.posix_rename if exists else client.rename)(hidden, path)
                except SFTPOpUnsupported:
                    if not exists:
                        raise
                    await client.remove(path)
                    await client.rename(hidden, path)
            except Exception:
                with suppress(SFTPError, OSError):
                    await client.remove(hidden)
                raise
    except NetworkError as fault:
        run.unsent = run.unsent or not fault.passing
        raise as_step_error(fault, run) from None
    return Output(size=source.found.size, path=path, status_code=None, headers={}, body=None)
