"""Liveness, readiness and metrics."""

import hmac

from litestar import Response, get

from headrace.base.errors import NotFound, Unauthorized
from headrace.features.monitoring.health import readiness
from headrace.web.http.request import Request, needs
from headrace.web.http.responses import ApiResponse, respond


@get("/livez", opt=needs("anyone"))
async def alive() -> ApiResponse:
    return respond({"status": "ok"})


@get("/healthz", opt=needs("anyone"))
async def health(request: Request) -> ApiResponse:
    status, body = await readiness(request.platform)
    return respond(body, status, {"retry-after": "2"} if status == 503 else None)


@get("/metrics", opt=needs("anyone"))
async def metrics(request: Request) -> ApiResponse:
    if not (token := request.app.state.get("metrics_token")):
        raise NotFound("Metrics are off. HEADRACE_METRICS_TOKEN turns them on.")
    if not hmac.compare_digest((request.bearer_token or "").encode(), token.encode()):
        raise Unauthorized("Send HEADRACE_METRICS_TOKEN as 'Authorization: Bearer TOKEN'.")
    from headrace.features.monitoring.metrics import exposition

    text = await exposition(request.engine, request.state["requests"])
    return Response(text, media_type="text/plain; version=0.0.4")
