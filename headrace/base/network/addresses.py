"""Which addresses a tenant may reach. Nothing here touches the network."""

import re
import socket
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import TypeAlias
from urllib.parse import urlsplit

Address: TypeAlias = IPv4Address | IPv6Address

_WITH_PORT = re.compile(r"(?:\[(?P<bracketed>[^\]]+)\]|(?P<plain>[^:]+)):(?P<port>[0-9]{1,5})")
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


@dataclass(frozen=True, slots=True)
class _Entry:
    target: str | IPv4Network | IPv6Network
    port: int | None

    def covers(self, host: str, address: Address, port: int) -> bool:
        named = self.target
        is_target = named == _normalized(host) if isinstance(named, str) else address in named
        return is_target and self.port in (None, port)


def _entry(written: str) -> _Entry:
    with_port = _WITH_PORT.fullmatch(written)
    target = with_port["bracketed"] or with_port["plain"] if with_port else written
    port = int(with_port["port"]) if with_port else None
    if port is None or 0 < port < 65536:
        with suppress(ValueError):
            return _Entry(ip_network(target, strict=False), port)
        if re.fullmatch(r"[\w.-]+", target):
            return _Entry(_normalized(target), port)
    raise ValueError(
        f"{written[:80]!r} is not a host name, an address or a CIDR range, with a port or "
        "without: write it like db.internal:5432, 10.20.0.0/16 or [fd00::5]:443"
    )


def checked_entries(entries: list[str]) -> list[str]:
    """Raise ValueError for an entry that could never match."""
    Rules(entries)
    return entries


class Rules:
    """Allows public addresses, and the private ones that are listed. An entry is a host name, an
    address or a CIDR range; if it names a port, it allows no other."""

    def __init__(self, allow_hosts: Iterable[str]) -> None:
        self._entries = [_entry(each) for each in allow_hosts]

    def allow(self, host: str, address: Address, port: int) -> bool:
        address = _destination(address)
        listed = any(entry.covers(host, address, port) for entry in self._entries)
        return listed or _is_public(address)


def dns_address(written: str) -> tuple[str, int]:
    """Parse `10.0.0.2`, `10.0.0.2:53` or `[::1]:53`, or raise ValueError."""
    try:
        parts = urlsplit(f"//{written}")
        return str(ip_address(parts.hostname or "")), parts.port or 53
    except ValueError:
        raise ValueError("Write it like 10.0.0.2, 10.0.0.2:53 or [::1]:53") from None
