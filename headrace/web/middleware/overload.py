"""Load shedding: refuses requests past a tenant's share of a process, before they cost memory."""

from litestar.types import ASGIApp, Receive, Scope, Send

from headrace.base.errors import Unavailable
from headrace.base.fair_share import FairShare
from headrace.base.sharing import TENANT_ID
from headrace.web.http.request_share import PLACE, Place

MAX_REQUESTS = 2000
_PROBES = ("/livez", "/healthz", "/metrics")
_DELIVERIES = ("/hooks/", "/callbacks/")


class LoadShedder:
    """Middleware that counts the requests in progress. Deliveries that only ask to be acknowledged
    have a share apart, so that a tenant's waiting callers and live pages cannot keep them out."""

    def __init__(self) -> None:
        self._share = FairShare(MAX_REQUESTS)

    def __call__(self, app: ASGIApp) -> ASGIApp:
        async def serve(scope: Scope, receive: Receive, send: Send) -> None:
            state, path = scope["litestar_app"].state, scope["path"]
            # A request can inherit the context of the one before it on its connection.
            TENANT_ID.set("")
            if path != "/livez" and state["engine"].slots.is_stalled():
                raise Unavailable("The database is not answering. Try again.")
            if path in _PROBES:
                scope["state"]["requests"] = self._share
                # A busy process that is restarted for failing one would cut off its writes.
                return await app(scope, receive, send)
            is_delivery = path.startswith(_DELIVERIES) and b"wait=" not in scope["query_string"]
            PLACE.set(place := Place(self._share, "delivery" if is_delivery else "request"))
            place.move_to("")
            try:
                await app(scope, receive, send)
            finally:
                place.leave()
                place.ended = True

        return serve
