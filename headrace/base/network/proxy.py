"""A loopback proxy that applies the guard to a library which opens its own sockets."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress

from headrace.base.network.addresses import Address
from headrace.base.network.guard import Guard


async def _copy(source: asyncio.StreamReader, target: asyncio.StreamWriter) -> None:
    with closing(target), suppress(OSError):
        while chunk := await source.read(1 << 18):
            target.write(chunk)
            await target.drain()


async def _connect(
    addresses: list[Address], port: int
) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    for address in addresses[:-1]:
        with suppress(OSError):
            return await asyncio.wait_for(asyncio.open_connection(str(address), port), 3)
    return await asyncio.open_connection(str(addresses[-1]), port)


@asynccontextmanager
async def relay_to(guard: Guard, host: str, port: int) -> AsyncIterator[str]:
    """Run a proxy and yield its URL. Every request to it, even after a redirect, goes to the
    addresses that the guard has allowed for this host."""
    addresses = await guard.resolve(host, port)
    serving: set[asyncio.Task[None]] = set()

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, EOFError, asyncio.LimitOverrunError):
            head = await reader.readuntil(b"\r\n\r\n")
            responses, requests = await _connect(addresses, port)
            if head.startswith(b"CONNECT "):
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                requests.write(head)
            await asyncio.gather(_copy(reader, requests), _copy(responses, writer))

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        serving.add(task := asyncio.create_task(serve(reader, writer)))
        task.add_done_callback(serving.discard)

    async with guard.sockets.hold((host, port)):
        with closing(await asyncio.start_server(accept, "127.0.0.1", 0)) as server:
            try:
                yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            finally:
                for task in serving:
                    task.cancel()
