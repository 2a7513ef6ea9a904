"""Resolves a host that a tenant named, and refuses private addresses (an SSRF guard)."""

import asyncio
import socket
from concurrent.futures import Executor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from ipaddress import ip_address

from headrace.base.network.addresses import Address, Rules, literal
from headrace.base.sharing import SharedByTarget


@dataclass
class NetworkError(Exception):
    """A failed outbound call. It is not an OSError, so that no library catches it and retries."""

    code: str
    message: str
    retryable: bool = False


def lookup_failure(host: str, error: socket.gaierror | UnicodeError) -> NetworkError:
    if isinstance(error, UnicodeError) or error.errno in (socket.EAI_NONAME, socket.EAI_NODATA):
        return NetworkError("invalid_domain", f"There is no host named {host}.")
    message = f"The name {host} could not be looked up: {error.strerror}."
    return NetworkError("connection_failed", message, retryable=True)


class Guard:
    def __init__(self, rules: Rules, lookups: Executor, sockets: SharedByTarget) -> None:
        self._rules, self._lookups, self.sockets = rules, lookups, sockets
        """Hold one of these, for its host and port, while a connection is in use."""

    async def resolve(self, host: str, port: int) -> list[Address]:
        """The allowed addresses of a host. Connect to one of them, never to the name, since a
        second look-up may give another address."""
        address = literal(host)
        return self.permitted(host, port, [address] if address else await self._look_up(host))

    async def connect(self, host: str, port: int, seconds: float) -> socket.socket:
        """A TCP connection to the first allowed address that answers within `seconds`."""
        for address in await self.resolve(host, port):
            sock = socket.socket(socket.AF_INET if address.version == 4 else socket.AF_INET6)
            sock.setblocking(False)
            with suppress(OSError), ExitStack() as unless_connected:
                unless_connected.enter_context(sock)
                async with asyncio.timeout(seconds):
                    await asyncio.get_running_loop().sock_connect(sock, (str(address), port))
                unless_connected.pop_all()
                return sock
        message = f"Could not connect to {host} on port {port}."
        raise NetworkError("connection_failed", message, retryable=True)

    def permitted(self, host: str, port: int, found: list[Address]) -> list[Address]:
        allowed = [address for address in found if self._rules.allow(host, address, port)]
        if not allowed:
            raise NetworkError(
                "blocked_destination",
                f"{host} is a private or local address, which flows may not reach on port {port}. "
                "Whoever runs this server can grant it to this tenant, or allow it in "
                "HEADRACE_ALLOW_HOSTS.",
            )
        return allowed

    async def _look_up(self, host: str) -> list[Address]:
        try:
            found = await asyncio.get_running_loop().run_in_executor(
                self._lookups, socket.getaddrinfo, host, None, 0, socket.SOCK_STREAM
            )
        except (socket.gaierror, UnicodeError) as error:
            raise lookup_failure(host, error) from None
        return [ip_address(info[4][0]) for info in found]
