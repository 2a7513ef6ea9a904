"""Outbound connections to hosts that tenants name, guarded against reaching private addresses."""

from functools import cached_property
from typing import TYPE_CHECKING

from headrace.base.network.dns import txt_records
from headrace.base.network.guard import Guard

if TYPE_CHECKING:
    from headrace.base.network.sender import Sender


class Network:
    """Use `http` for HTTP, and `guard` to resolve or connect for any other protocol."""

    def __init__(self, allow_hosts: list[str], dns_server: str = "") -> None:
        self.guard, self._dns_server = Guard(allow_hosts), dns_server

    async def txt_records(self, name: str) -> list[str]:
        return await txt_records(name, self._dns_server)

    @cached_property
    def http(self) -> "Sender":
        from headrace.base.network.sender import Sender

        return Sender(self.guard)

    async def aclose(self) -> None:
        if "http" in vars(self):
            await self.http.transport.aclose()
        self.guard.close()
