"""Load shedding: refuses requests past a process's limits, before they cost memory."""

from litestar.types import ASGIApp, Receive, Scope, Send

from headrace.base.errors import Unavailable

MAX_REQUESTS = 2000


def _overloaded(cause: str) -> Unavailable:
    return Unavailable(f"The server is busy: {cause}. Try again.", "overloaded")


class LoadShedder:
    """Middleware that counts the requests in progress."""

    def __init__(self) -> None:
        self._requests = 0

    def __call__(self, app: ASGIApp) -> ASGIApp:
        async def serve(scope: Scope, receive: Receive, send: Send) -> None:
            if scope["path"] == "/livez":
                # A busy process that is restarted for it would cut off its writes.
                return await app(scope, receive, send)
            if self._requests >= MAX_REQUESTS:
                raise _overloaded(f"it has {MAX_REQUESTS:,} requests under way")
            if scope["litestar_app"].state["engine"].slots.is_stalled():
                raise Unavailable("The database is not answering. Try again.")
            self._requests += 1
            try:
                await app(scope, receive, send)
            finally:
                self._requests -= 1

        return serve
