"""TXT records, from the server's resolver or the one that its settings name."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from headrace.base.network.guard import NetworkError

_SECONDS = 10


def dns_address(written: str) -> tuple[str, int]:
    """Of `10.0.0.2`, `10.0.0.2:53` or `[::1]:53`; or a ValueError."""
    try:
        parts = urlsplit(f"//{written}")
        return str(ip_address(parts.hostname or "")), parts.port or 53
    except ValueError:
        raise ValueError("Write it like 10.0.0.2, 10.0.0.2:53 or [::1]:53") from None


async def texts_at(name: str, server: str) -> list[str]:
    """Empty if DNS says that there are none; a NetworkError if it does not say."""
    from dns.asyncresolver import Resolver
    from dns.exception import DNSException, Timeout
    from dns.nameserver import Do53Nameserver
    from dns.resolver import NXDOMAIN, NoAnswer

    try:
        resolver = Resolver(configure=not server)
        if server:
            resolver.nameservers = [Do53Nameserver(*dns_address(server))]
        found = await resolver.resolve(f"{name}.", "TXT", lifetime=_SECONDS)
    except (NXDOMAIN, NoAnswer):
        return []
    except DNSException as fault:
        cause = "did not answer in time" if isinstance(fault, Timeout) else "reported a failure"
        message = f"The record {name} could not be looked up: DNS {cause}."
        raise NetworkError("dns_failed", message, passing=True) from None
    return [b"".join(record.strings).decode(errors="replace").strip() for record in found]
