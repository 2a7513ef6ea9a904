"""The MCP server's address, for outside assistants with an API token."""

import asyncio
from importlib import import_module
from urllib.parse import urlsplit

from litestar import Response, post

from headrace.base.errors import Forbidden
from headrace.web.http.request import Request, authenticate_token, needs
from headrace.web.http.responses import ApiResponse


@post("/mcp", opt=needs("anyone"))
async def answer_assistant(request: Request) -> ApiResponse:
    ours = urlsplit(request.platform.base_url)
    if request.headers.get("origin") not in (None, f"{ours.scheme}://{ours.netloc}"):
        raise Forbidden("The request came from another site.", "cross_site")
    request.here = await authenticate_token(request)
    server = await asyncio.to_thread(import_module, "headrace.web.ai_tools.mcp_server")
    reply = await server.reply(request)
    return Response(reply.content, status_code=reply.status_code, media_type="application/json")
