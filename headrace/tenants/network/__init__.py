"""The one way out to a host that a tenant named: `http`, or `guard` for any other protocol."""

from functools import cached_property
from typing import TYPE_CHECKING

from headrace.tenants.network.guard import Guard

if TYPE_CHECKING:
    from headrace.tenants.network.client import Client


class Network:
    def __init__(self, allow_hosts: list[str]) -> None:
        self.guard = Guard(allow_hosts)

    @cached_property
    def http(self) -> "Client":
        from headrace.tenants.network.client import Client

        return Client(self.guard)

    async def aclose(self) -> None:
        if "http" in vars(self):
            await self.http.transport.aclose()
        self.guard.close()
