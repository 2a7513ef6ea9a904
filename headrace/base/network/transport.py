"""An httpx transport that connects only where the guard allows, and sends a write once.

aiohttp does the I/O because httpx's own transport has no hook for checking resolved addresses.
"""

import os
import socket
from collections.abc import Callable
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

import aiohttp
import httpx
from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.connector import Connection
from httpx_aiohttp import AiohttpTransport

from headrace.base.network.addresses import literal
from headrace.base.network.guard import Guard, NetworkError
from headrace.base.network.messages import READS

_KEEP_ALIVE = 1.5
"""Seconds. A write on a connection that the server is just closing has an unknown outcome, so
ours expire first: Gunicorn closes after 2 s; Apache, Node and uvicorn after 5 s."""
_MAX_HEADER = 64 * 1024
_CONNECTORS: set["_Connector"] = set()
"""Those that are not closed."""

on_connected: ContextVar[Callable[[], None] | None] = ContextVar("on_connected", default=None)
"""Set for a write: called in the requesting task just before its first byte can leave."""


class _Resolver(AbstractResolver):
    def __init__(self, guard: Guard) -> None:
        self._guard = guard

    async def resolve(self, host: str, port: int = 0, family: int = 0) -> list[ResolveResult]:
        return [
            ResolveResult(
                hostname=host,
                host=str(address),
                port=port,
                family=socket.AF_INET if address.version == 4 else socket.AF_INET6,
                proto=0,
                flags=socket.AI_NUMERICHOST | socket.AI_NUMERICSERV,
            )
            for address in await self._guard.resolve(host, port)
        ]

    async def close(self) -> None:
        """The guard is shared, so it stays open."""


class _Connector(aiohttp.TCPConnector):
    """Takes each connection from the shared sockets, in place of aiohttp's one line for all."""

    def __init__(self, guard: Guard, **options: Any) -> None:
        super().__init__(
            resolver=_Resolver(guard), limit=0, keepalive_timeout=_KEEP_ALIVE, **options
        )

        @lru_cache(1024)
        def check_literal(host: str, port: int) -> None:
            """aiohttp does not ask its resolver about a host that looks like an address."""
            if address := literal(host):
                guard.permitted(host, port, [address])
            elif ":" in host or host.replace(".", "").isdigit():
                raise NetworkError("invalid_url", f"{host} is not a valid address.")

        self._check_literal, self._sockets = check_literal, guard.sockets
        _CONNECTORS.add(self)

    async def connect(self, req: aiohttp.ClientRequest, *args: Any, **more: Any) -> Connection:
        host = req.url.raw_host or ""
        self._check_literal(host, req.port or 0)
        release = await self._sockets.acquire((host, req.port))
        try:
            connection = await self._connect(host, req, *args, **more)
        except BaseException:
            release()
            raise
        connection.add_callback(release)
        if callback := on_connected.get():
            callback()
        return connection

    async def close(self, *, abort_ssl: bool = False) -> None:
        _CONNECTORS.discard(self)
        await super().close(abort_ssl=abort_ssl)

    def _release(self, key: Any, protocol: Any, *, should_close: bool = False) -> None:
        """aiohttp would keep any number of idle connections, and each is an open file."""
        idle = 0
        for connector in _CONNECTORS:
            idle += sum(map(len, connector._conns.values()))
        is_spare = idle >= self._sockets.share.capacity // 2
        super()._release(key, protocol, should_close=should_close or is_spare)

    async def _connect(
        self, host: str, req: aiohttp.ClientRequest, *args: Any, **more: Any
    ) -> Connection:
        try:
            return await super().connect(req, *args, **more)
        except aiohttp.ClientConnectorCertificateError as error:
            cause = getattr(error.certificate_error, "verify_message", error.certificate_error)
            message = f"The certificate of {host} is not trusted: {str(cause).rstrip('.')}."
            raise NetworkError("invalid_certificate", message) from None
        except aiohttp.ClientConnectorError as error:
            message = f"Could not connect to {host} on port {req.port}: {_cause(error)}."
            raise NetworkError("connection_failed", message, retryable=True) from None


def _cause(error: aiohttp.ClientConnectorError) -> str:
    if isinstance(error, aiohttp.ClientSSLError):
        return f"the TLS handshake failed ({getattr(error.os_error, 'reason', 'no reason given')})"
    return os.strerror(error.errno) if error.errno else "the connection was not accepted"


async def _never_resend_writes(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    try:
        response = await send(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        if request.method in READS and on_connected.get() is None:
            raise
        # On these two errors aiohttp would send a GET, PUT or DELETE again, unasked.
        raise aiohttp.ClientConnectionError(str(error)) from error
    response.reason = None  # httpx-aiohttp cannot encode one that is not UTF-8.
    return response


def guarded_transport(guard: Guard) -> httpx.AsyncBaseTransport:
    """Keeps no cookies, follows no redirects and takes no proxy from the environment."""
    tls = httpx.create_ssl_context()
    session = aiohttp.ClientSession(
        connector=_Connector(guard, ssl=tls),
        cookie_jar=aiohttp.DummyCookieJar(),
        middlewares=[_never_resend_writes],
        max_field_size=_MAX_HEADER,
    )
    return AiohttpTransport(verify=tls, client=session)
