"""Someone else's API. Any request is answered after `?seconds=`, with `?bytes=` of JSON."""

import asyncio
import resource
import sys

from aiohttp import web


async def answer(request):
    await request.read()
    await asyncio.sleep(float(request.query.get("seconds", 0)))
    return web.json_response({"text": "x" * int(request.query.get("bytes", 0))})


_, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
app = web.Application(client_max_size=1 << 25)
app.router.add_route("*", "/{path:.*}", answer)
web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), backlog=4096, print=None, access_log=None)
