"""Charges a request to its tenant, once that is known."""

import resource
from contextvars import ContextVar
from dataclasses import dataclass

from headrace.base import memory
from headrace.base.errors import Unavailable
from headrace.base.fair_share import FairShare
from headrace.base.sharing import TENANT_ID
from headrace.tenants.platform import Platform

_STREAMS_PER_MB = 20
"""For each MB of the memory budget. A stream takes about 50 KB."""


@dataclass(slots=True)
class Place:
    """A request's place among those in progress."""

    share: FairShare
    kind: str
    holder: str | None = None
    ended: bool = False

    def move_to(self, tenant_id: str) -> None:
        if (holder := f"{self.kind} {tenant_id}") != self.holder and not self.ended:
            self.leave()
            if not self.share.has_room(holder):
                cause = "this tenant has" if tenant_id else "it has"
                message = f"The server is busy: {cause} too many requests under way. Try again."
                raise Unavailable(message, "overloaded")
            self.share.take(holder)
            self.holder = holder

    def leave(self) -> None:
        if self.holder:
            self.share.release(self.holder)
        self.holder = None


PLACE: ContextVar[Place | None] = ContextVar("place", default=None)


class _EventStreams(FairShare):
    """Each is a connection, so they leave enough open files for requests and for calls."""

    def __init__(self, platform: Platform) -> None:
        files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        places = platform.memory.size // memory.MB * _STREAMS_PER_MB
        super().__init__(min(places, max(files // 4, files - 6400)))


def count_as_stream(platform: Platform, tenant_id: str) -> None:
    """Move the current request to the places for event streams, which cost little and last long."""
    if place := PLACE.get():
        place.leave()
        place.share, place.kind = platform.service(_EventStreams), "stream"
        place.move_to(tenant_id)


def charge_to(tenant_id: str) -> None:
    """Name the tenant of the current request, or refuse it if that tenant has used its share.
    Until then it shares with all unknown callers."""
    if place := PLACE.get():
        place.move_to(tenant_id)
    TENANT_ID.set(tenant_id)
    memory.charge_to(tenant_id)
