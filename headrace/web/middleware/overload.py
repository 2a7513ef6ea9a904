"""Load shedding: refuses requests past a process's limits, before they cost memory."""

from litestar.types import ASGIApp, Receive, ReceiveMessage, Scope, Send

from headrace.base.data import MAX_BYTES
from headrace.base.errors import Unavailable

MAX_REQUESTS = 2000
MAX_BODY_BYTES = 64 * 1024 * 1024
_SMALL = 64 * 1024
"""A body up to this size is never refused for the size of others."""


def _overloaded(cause: str) -> Unavailable:
    return Unavailable(f"The server is busy: {cause}. Try again.", "overloaded")


class LoadShedder:
    """Middleware that counts the requests in progress and the bytes that their bodies hold."""

    def __init__(self) -> None:
        self._requests = self._bytes = 0

    def __call__(self, app: ASGIApp) -> ASGIApp:
        async def serve(scope: Scope, receive: Receive, send: Send) -> None:
            if scope["path"] == "/livez":
                # A busy process that is restarted for it would cut off its writes.
                return await app(scope, receive, send)
            if self._requests >= MAX_REQUESTS:
                raise _overloaded(f"it has {MAX_REQUESTS:,} requests under way")
            if scope["litestar_app"].state["engine"].slots.is_stalled():
                raise Unavailable("The database is not answering. Try again.")
            size = held = 0

            async def counting() -> ReceiveMessage:
                nonlocal size, held
                message = await receive()
                if message["type"] == "http.request":
                    size += len(message.get("body", b""))
                    # A longer body is a file on its way to the disk, or is about to be refused.
                    holds = size if _SMALL < size <= MAX_BYTES else 0
                    self._bytes, held = self._bytes + holds - held, holds
                    if held and self._bytes > MAX_BODY_BYTES:
                        raise _overloaded(f"it holds {MAX_BODY_BYTES >> 20} MB of request bodies")
                return message

            self._requests += 1
            try:
                await app(scope, counting, send)
            finally:
                self._requests -= 1
                self._bytes -= held

        return serve
