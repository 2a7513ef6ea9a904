"""The app factory."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from litestar import Litestar, Router
from litestar.datastructures import State
from litestar.handlers import BaseRouteHandler, HTTPRouteHandler

from headrace.base.data import MAX_BYTES
from headrace.base.discovery import modules_of
from headrace.engine.runs.engine import Engine
from headrace.web.access_recheck import watched
from headrace.web.assets import static_file
from headrace.web.auditing import begin_entry, end_entry
from headrace.web.errors import on_failure
from headrace.web.guard import API, guard
from headrace.web.navigation import count_for_sidebar, declared_by
from headrace.web.options import with_options
from headrace.web.overload import Room
from headrace.web.request import Call
from headrace.web.run_events import stop_notice


async def _let_in(request: Call, handler: BaseRouteHandler) -> None:
    await guard(request, handler)
    await begin_entry(request, handler)


def handlers_of(package: str) -> list[HTTPRouteHandler]:
    found = [
        value
        for module in modules_of(f"headrace.web.{package}")
        for value in vars(module).values()
        if isinstance(value, HTTPRouteHandler) and value.fn.__module__ == module.__name__
    ]
    for handler in found:
        if "needs" not in handler.opt:
            raise TypeError(f"{handler} does not say who may call it: add opt=needs(...)")
        # Litestar copies a handler for each guard at each request, which a webhook would feel.
        handler.guards = [] if handler.opt["needs"] == "anyone" else [_let_in]  # type: ignore[list-item]
    return found


def create_app(open_engine: Callable[[], AbstractAsyncContextManager[Engine]]) -> Litestar:
    @asynccontextmanager
    async def lifespan(app: Litestar) -> AsyncIterator[None]:
        app.state["stopping"] = stop_notice()
        async with open_engine() as app.state["engine"]:
            app.state["engine"].notifier.is_stopping = app.state["stopping"].is_set
            yield

    pages, api, public = map(handlers_of, ("pages", "api", "public"))
    return Litestar(
        [
            Router(API, route_handlers=with_options(api), middleware=[watched]),
            Router("/", route_handlers=with_options(public), include_in_schema=False),
            Router(
                "/",
                route_handlers=with_options(pages),
                middleware=[watched],
                before_request=count_for_sidebar,  # type: ignore[arg-type]
                include_in_schema=False,
            ),
            *with_options([static_file]),
        ],
        state=State({"entries": declared_by(pages)}),
        before_send=[end_entry],
        middleware=[Room()],
        request_class=Call,
        request_max_body_size=MAX_BYTES,
        exception_handlers={Exception: on_failure},  # type: ignore[dict-item]
        lifespan=[lifespan],
        openapi_config=None,
        logging_config=None,
    )
