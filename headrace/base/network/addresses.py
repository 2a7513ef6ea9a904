"""Which addresses a tenant may reach. Nothing here touches the network."""

import socket
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import TypeAlias
from urllib.parse import urlsplit

from headrace.base.errors import Refusal

Address: TypeAlias = IPv4Address | IPv6Address

_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NOT_PUBLIC = (
    IPv4Network("192.0.0.0/24"),  # Older Pythons count most of it as global.
    IPv4Network("168.63.129.16/32"),  # Azure's host agent.
    IPv6Network("2001::/23"),  # Protocol assignments, Teredo among them.
)


def literal(host: str) -> Address | None:
    """Parse an IP address in any form that the C library accepts. None for a host name."""
    with suppress(ValueError):
        return ip_address(host)
    with suppress(OSError, ValueError):
        return IPv4Address(socket.inet_aton(host))
    return None


def _destination(address: Address) -> Address:
    """Where packets end up: some IPv6 addresses only wrap an IPv4 one."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _is_public(address: Address) -> bool:
    return (
        address.is_global
        and not address.is_multicast
        and (address.version == 4 or address in _GLOBAL_UNICAST)
        and not any(address in network for network in _NOT_PUBLIC)
    )


def _normalized(name: str) -> str:
    return name.lower().removesuffix(".")


class Rules:
    """Allows public addresses, and the private ones that the operator has listed."""

    def __init__(self, allow_hosts: Iterable[str]) -> None:
        self._names: set[str] = set()
        self._ranges: list[IPv4Network | IPv6Network] = []
        for entry in allow_hosts:
            try:
                self._ranges.append(ip_network(entry, strict=False))
            except ValueError:
                if any(mark in entry for mark in "/:* "):
                    raise Refusal(
                        f"HEADRACE_ALLOW_HOSTS: '{entry}' is not a host name or a CIDR range."
                    ) from None
                self._names.add(_normalized(entry))

    def allow(self, host: str, address: Address) -> bool:
        address = _destination(address)
        return (
            _normalized(host) in self._names
            or any(address in allowed for allowed in self._ranges)
            or _is_public(address)
        )


def dns_address(written: str) -> tuple[str, int]:
    """Parse `10.0.0.2`, `10.0.0.2:53` or `[::1]:53`, or raise ValueError."""
    try:
        parts = urlsplit(f"//{written}")
        return str(ip_address(parts.hostname or "")), parts.port or 53
    except ValueError:
        raise ValueError("Write it like 10.0.0.2, 10.0.0.2:53 or [::1]:53") from None
