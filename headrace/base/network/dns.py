"""TXT records, from the server's resolver or the one that its settings name."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from headrace.base.network.guard import NetworkError

_SECONDS = 10


def dns_address(written: str) -> tuple[str, int]:
    """Parse `10.0.0.2`, `10.0.0.2:53` or `[::1]:53`, or raise ValueError."""
    try:
        parts = urlsplit(f"//{written}")
        return str(ip_address(parts.hostname or "")), parts.port or 53
    except ValueError:
        raise ValueError("Write it like 10.0.0.2, 10.0.0.2:53 or [::1]:53") from None


async def txt_records(name: str, server: str) -> list[str]:
    """A name's TXT records, which may be none. Raises NetworkError if the look-up fails."""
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
    except DNSException as error:
        cause = "did not answer in time" if isinstance(error, Timeout) else "reported a failure"
        message = f"The record {name} could not be looked up: DNS {cause}."
        raise NetworkError("dns_failed", message, passing=True) from None
    return [b"".join(record.strings).decode(errors="replace").strip() for record in found]
