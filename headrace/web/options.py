"""Answers OPTIONS wherever a handler does not."""

from litestar import Response, route
from litestar.handlers import HTTPRouteHandler

from headrace.web.guard import needs
from headrace.web.request import Call


async def _allowed(request: Call) -> Response[None]:
    path = request.scope["path_template"]
    methods = next(each.methods for each in request.app.routes if each.path_format == path)
    return Response(None, status_code=204, headers={"allow": ", ".join(sorted(methods))})


def with_options(handlers: list[HTTPRouteHandler]) -> list[HTTPRouteHandler]:
    """Adds one handler for all their paths. Litestar would make one for each, which takes
    megabytes and does not say who may call it."""
    paths = {path for each in handlers for path in each.paths}
    paths -= {path for each in handlers if "OPTIONS" in each.http_methods for path in each.paths}
    shared = route(sorted(paths), http_method="OPTIONS", opt=needs("anyone"))
    return [shared(_allowed), *handlers]
