"""A download into a new file."""

import asyncio
import zlib
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urljoin

from headrace.base.scrubbing import Scrubber
from headrace.engine.calls import send
from headrace.engine.context import StepContext
from headrace.engine.files.disk import fill
from headrace.engine.files.shelf import CHUNK, check_file_size
from headrace.engine.files.stepping import NewFile
from headrace.engine.outcomes import StepError
from headrace.tenants.connections.declare import Lent
from headrace.tenants.connections.kinds.http import Http
from headrace.tenants.network.guard import NetworkError
from headrace.tenants.network.messages import Answer, Request, origin_of

_REDIRECTS = (301, 302, 303, 307, 308)
_MAX_REDIRECTS = 10
_LONGEST_ECHO = 64 * 1024


async def fetch(
    run: StepContext, request: Request, through: Lent[Http] | None, new: NewFile
) -> None:
    """Credentials and headers stay behind once a redirect leads away from their address."""
    location = None

    async def sink(answer: Answer, chunks: AsyncIterator[bytes]) -> bool:
        nonlocal location
        location = answer.headers.get("location") if answer.status in _REDIRECTS else None
        if not 200 <= answer.status < 300:
            return False
        if (length := answer.headers.get("content-length", "")).isdecimal():
            check_file_size(int(length))
        encoding = answer.headers.get("content-encoding", "").lower()
        if encoding in ("deflate", "br", "zstd", "compress"):
            message = f"The server sent the file compressed as {encoding}. Only gzip is unpacked."
            raise StepError("invalid_response", message)
        packed = encoding in ("gzip", "x-gzip")
        wanted_so = new.to.path.lower().endswith((".gz", ".tgz"))
        chunks = _unpacked(chunks) if packed and not wanted_so else chunks
        await fill(new.draft, _masked(chunks, run.scrubber) if run.scrubber.secrets else chunks)
        return True

    request = replace(request, sink=sink)
    for _ in range(_MAX_REDIRECTS + 1):
        reply = await send(run, request, through)
        if reply.failure is None:
            return
        if location is None:
            reply.failure.output = {"status_code": reply.status, "body": reply.body}
            raise reply.failure
        before = through.settings.address(request.url) if through else request.url.strip()
        try:
            url = urljoin(before, location)
        except ValueError:
            raise StepError("invalid_url", "The server redirected to no valid URL.") from None
        same = origin_of(url) is not None and origin_of(url) == origin_of(before)
        request = Request("GET", url, headers=request.headers if same else {}, sink=sink)
        run.ties = run.ties if same else {}
        through = through if same and through and _is_below(through, url) else None
    raise StepError("too_many_redirects", f"There were more than {_MAX_REDIRECTS} redirects.")


def _is_below(through: Lent[Http], url: str) -> bool:
    with suppress(NetworkError):
        return bool(through.settings.address(url))
    return False


async def _unpacked(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    inflater = zlib.decompressobj(31)
    with suppress(zlib.error):
        async for packed in chunks:
            while packed:
                if inflater.eof:
                    inflater = zlib.decompressobj(31)
                yield inflater.decompress(packed, CHUNK)
                packed = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
        yield inflater.flush()
        if inflater.eof:
            return
    raise StepError("invalid_response", "The response is not valid gzip.")


async def _masked(chunks: AsyncIterator[bytes], scrubber: Scrubber) -> AsyncIterator[bytes]:
    """Text of any size. A NUL byte shows a binary format, which a mask would break."""
    held, is_text = bytearray(), True
    async for chunk in chunks:
        if not is_text:
            yield chunk
            continue
        held += chunk
        if b"\0" in chunk:
            is_text = False
            yield bytes(held)
        elif len(held) >= CHUNK:
            masked = await asyncio.to_thread(scrubber.binary, bytes(held))
            cut = max(0, len(masked) - _LONGEST_ECHO)
            cut = masked.rfind(b"\n", 0, cut) + 1 or cut
            held = bytearray(masked[cut:])
            yield masked[:cut]
    if is_text:
        yield await asyncio.to_thread(scrubber.binary, bytes(held))
