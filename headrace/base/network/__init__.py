"""Outbound connections to hosts that tenants name, guarded against reaching private addresses."""

import resource
from functools import cached_property
from typing import TYPE_CHECKING

from headrace.base.network.addresses import Rules, dns_address
from headrace.base.network.guard import Guard, NetworkError
from headrace.base.sharing import SharedByTarget
from headrace.base.threads import FairThreads

if TYPE_CHECKING:
    from headrace.base.network.sender import Sender

_DNS_SECONDS = 10
_MAX_SOCKETS = 4096


class Outbound:
    """Use `http` for HTTP, and `guard` to resolve or connect for any other protocol."""

    def __init__(self, guard: Guard) -> None:
        self.guard = guard

    @cached_property
    def http(self) -> "Sender":
        from headrace.base.network.sender import Sender

        return Sender(self.guard)

    async def aclose(self) -> None:
        if "http" in vars(self):
            await self.http.transport.aclose()


class Network:
    def __init__(self, allow_hosts: list[str], dns_server: str = "") -> None:
        self._server_hosts, self._dns_server = allow_hosts, dns_server
        self._by_rules: dict[tuple[tuple[str, ...], bool], Outbound] = {}
        # Slow names would fill the event loop's own pool, and hold up work on files.
        self.lookups = FairThreads(64, "lookup")
        # The other open files are idle connections, callers, and bodies on disk.
        sockets = min(resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 4, _MAX_SOCKETS)
        self.sockets = SharedByTarget(sockets, per_target=sockets // 4)

    def outbound(self, hosts: tuple[str, ...], server_hosts: bool) -> Outbound:
        """For callers who may reach these private hosts, and perhaps the server's too. Only
        callers under the same rules share connections and cached addresses."""
        if (found := self._by_rules.get((hosts, server_hosts))) is None:
            rules = Rules([*hosts, *(self._server_hosts if server_hosts else ())])
            found = self._by_rules[hosts, server_hosts] = Outbound(
                Guard(rules, self.lookups, self.sockets)
            )
        return found

    async def txt_records(self, name: str) -> list[str]:
        """A name's TXT records, which may be none. Raises NetworkError if the look-up fails."""
        from dns.asyncresolver import Resolver
        from dns.exception import DNSException, Timeout
        from dns.nameserver import Do53Nameserver
        from dns.resolver import NXDOMAIN, NoAnswer

        try:
            resolver = Resolver(configure=not self._dns_server)
            if self._dns_server:
                resolver.nameservers = [Do53Nameserver(*dns_address(self._dns_server))]
            found = await resolver.resolve(f"{name}.", "TXT", lifetime=_DNS_SECONDS)
        except (NXDOMAIN, NoAnswer):
            return []
        except DNSException as error:
            cause = "did not answer in time" if isinstance(error, Timeout) else "reported a failure"
            message = f"The record {name} could not be looked up: DNS {cause}."
            raise NetworkError("dns_failed", message, retryable=True) from None
        return [b"".join(record.strings).decode(errors="replace").strip() for record in found]

    async def aclose(self) -> None:
        for each in self._by_rules.values():
            await each.aclose()
        self.lookups.shutdown(wait=False, cancel_futures=True)
