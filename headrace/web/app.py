"""The app factory."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from litestar import Litestar, Router
from litestar.datastructures import State

from headrace.base.data import MAX_BYTES
from headrace.engine.runs.engine import Engine
from headrace.web.errors import handle_exception
from headrace.web.html.assets import static_file
from headrace.web.html.rendering import count_for_sidebar, sidebar_entries
from headrace.web.http.request import API, Request
from headrace.web.middleware.access_recheck import recheck_access
from headrace.web.middleware.auditing import end_audit_entry
from headrace.web.middleware.memory import account_for_memory
from headrace.web.middleware.overload import LoadShedder
from headrace.web.middleware.preconditions import add_etag
from headrace.web.middleware.receipts import store_receipt
from headrace.web.routes import handlers_of, with_options
from headrace.web.shared.run_events import shutdown_event


def create_app(open_engine: Callable[[], AbstractAsyncContextManager[Engine]]) -> Litestar:
    @asynccontextmanager
    async def lifespan(app: Litestar) -> AsyncIterator[None]:
        app.state["stopping"] = shutdown_event()
        async with open_engine() as app.state["engine"]:
            app.state["engine"].notifier.is_stopping = app.state["stopping"].is_set
            yield

    pages, api, public = map(handlers_of, ("pages", "api", "public"))
    return Litestar(
        [
            Router(API, route_handlers=with_options(api), middleware=[recheck_access]),
            Router("/", route_handlers=with_options(public), include_in_schema=False),
            Router(
                "/",
                route_handlers=with_options(pages),
                middleware=[recheck_access],
                before_request=count_for_sidebar,  # type: ignore[arg-type]
                include_in_schema=False,
            ),
            *with_options([static_file]),
        ],
        state=State({"entries": sidebar_entries(pages)}),
        before_send=[add_etag, store_receipt, end_audit_entry],
        middleware=[LoadShedder(), account_for_memory],
        request_class=Request,
        request_max_body_size=MAX_BYTES,
        exception_handlers={Exception: handle_exception},  # type: ignore[dict-item]
        lifespan=[lifespan],
        openapi_config=None,
        logging_config=None,
    )
