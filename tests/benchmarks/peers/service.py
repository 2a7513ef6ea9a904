"""The outside service: POST {"n": n} answers {"n": n + 1}."""

import sys

import uvloop
from aiohttp import web


async def add_one(request):
    return web.json_response({"n": (await request.json())["n"] + 1})


app = web.Application()
app.router.add_post("/", add_one)
where = {"host": "127.0.0.1", "port": int(sys.argv[1])}
web.run_app(app, **where, access_log=None, print=None, loop=uvloop.new_event_loop())
