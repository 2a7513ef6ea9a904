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
        self.held = bytearray()

    def write(self, chunk: bytes) -> int:
        self.held += chunk
        return len(chunk)

    def flush(self) -> None:
        """What is held goes out through `take`."""

    def take(self) -> bytes:
        taken, self.held = bytes(self.held), bytearray()
        return taken


async def zipped(members: AsyncIterable[Member]) -> AsyncIterator[bytes]:
    """After a fault the directory at the end is missing, so no reader takes it for whole."""
    sink: Any = _Sink()
    with zipfile.ZipFile(sink, "w") as archive:
        async for name, chunks in members:
            about = zipfile.ZipInfo(name, time.gmtime()[:6])
            about.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(about, "w", force_zip64=True) as member:
                held = bytearray()
                async for chunk in chunks:
                    held += chunk
                    if len(held) >= _CHUNK:
                        await asyncio.to_thread(member.write, held)
                        held = bytearray()
                        yield sink.take()
                member.write(held)
            yield sink.take()
    yield sink.take()
