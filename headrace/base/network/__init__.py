"""The one way out to a host that a tenant named: `http`, or `guard` for any other protocol."""

from functools import cached_property
from typing import TYPE_CHECKING

from headrace.base.network.dns import texts_at
from headrace.base.network.guard import Guard

if TYPE_CHECKING:
    from headrace.base.network.client import Client


class Network:
    def __init__(self, allow_hosts: list[str], dns_server: str = "") -> None:
        self.guard, self._dns_server = Guard(allow_hosts), dns_server

    async def texts_at(self, name: str) -> list[str]:
        return await texts_at(name, self._dns_server)

    @cached_property
    def http(self) -> "Client":
        from headrace.base.network.client import Client

        return Client(self.guard)

    async def aclose(self) -> None:
        if "http" in vars(self):
            await self.http.transport.aclose()
        self.guard.close()
