"""The MCP server's address, for outside assistants with an API token."""

import asyncio
from importlib import import_module
from urllib.parse import urlsplit

from litestar import Response, post

from headrace.base.errors import Forbidden
from headrace.web.guard import by_token, needs
from headrace.web.request import Call
from headrace.web.responses import Answer


@post("/mcp", opt=needs("anyone"))
async def answer_assistant(request: Call) -> Answer:
    ours = urlsplit(request.engine.platform.base_url)
    if request.headers.get("origin") not in (None, f"{ours.scheme}://{ours.netloc}"):
        raise Forbidden("The request came from another site.", "cross_site")
    request.here = await by_token(request)
    server = await asyncio.to_thread(import_module, "headrace.web.assistants.mcp_server")
    reply = await server.reply(request)
    return Response(reply.content, status_code=reply.status_code, media_type="application/json")
