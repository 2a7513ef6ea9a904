"""CORS headers. Cookies are never allowed with a cross-origin call."""

from collections.abc import Awaitable, Callable

from litestar import Response

from headrace.web.errors import as_refusal
from headrace.web.http.request import Request
from headrace.web.http.responses import ApiResponse, problem_response
from headrace.web.public.deliveries import headers_of


def allow(response: ApiResponse, sent: dict[str, str], method: str) -> None:
    headers = response.headers
    headers["access-control-allow-origin"] = sent["origin"]
    headers["vary"] = ", ".join(filter(None, [headers.get("vary"), "origin"]))
    if "access-control-request-method" in sent:
        headers["access-control-allow-methods"] = method
        headers["access-control-allow-headers"] = sent.get("access-control-request-headers", "")
        headers["access-control-max-age"] = "600"
    else:
        headers["access-control-expose-headers"] = "*"


async def for_any_origin(
    request: Request, methods: str, handle: Callable[[], Awaitable[ApiResponse]]
) -> ApiResponse:
    """Answer a preflight, or call `handle`. Any site may read the response, an error too."""
    try:
        response = Response(b"", status_code=204) if request.method == "OPTIONS" else await handle()
    except Exception as error:
        response = problem_response(as_refusal(error))
    response.headers["cache-control"] = "no-store"
    if "origin" in (headers := headers_of(request)):
        allow(response, headers, methods)
    return response
