"""A ZIP archive as a stream, in flat memory."""

import asyncio
import time
import zipfile
from collections.abc import AsyncIterable, AsyncIterator
from typing import Any, TypeAlias

Member: TypeAlias = tuple[str, AsyncIterable[bytes]]

_CHUNK = 256 * 1024


class _Sink:
    """It cannot seek, so zipfile writes each size after its member."""

    def __init__(self) -> None:
        self.buffer = bytearray()

    def write(self, chunk: bytes) -> int:
        self.buffer += chunk
        return len(chunk)

    def flush(self) -> None:
        """Nothing to do: the bytes leave through `take`."""

    def take(self) -> bytes:
        taken, self.buffer = bytes(self.buffer), bytearray()
        return taken


async def zipped(members: AsyncIterable[Member]) -> AsyncIterator[bytes]:
    """If a member fails, the central directory is never sent, so no reader accepts the archive."""
    sink: Any = _Sink()
    with zipfile.ZipFile(sink, "w") as archive:
        async for name, chunks in members:
            info = zipfile.ZipInfo(name, time.gmtime()[:6])
            info.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(info, "w", force_zip64=True) as member:
                buffer = bytearray()
                async for chunk in chunks:
                    buffer += chunk
                    if len(buffer) >= _CHUNK:
                        await asyncio.to_thread(member.write, buffer)
                        buffer = bytearray()
                        yield sink.take()
                member.write(buffer)
            yield sink.take()
    yield sink.take()
