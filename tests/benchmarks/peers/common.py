"""What the peers share: their arguments, the outside call and the HTTP front."""

import sys
from functools import cache
from typing import TypedDict

import aiohttp
import uvicorn
from litestar import Litestar, post
from litestar.params import FromPath

PORT, DATABASE, SERVICE = sys.argv[1:]


class Body(TypedDict):
    n: int
    items: list[int]


@cache
def _session():
    return aiohttp.ClientSession(raise_for_status=True)


async def call_service(n):
    async with _session().post(SERVICE, json={"n": n}) as response:
        return (await response.json())["n"]


async def serve(workloads):
    """Answer POST /<workload> from one Litestar process on uvicorn."""

    @post("/{name:str}", status_code=200)
    async def start(name: FromPath[str], data: Body) -> dict[str, int]:
        return {"n": await workloads[name](data)}

    app = Litestar([start], openapi_config=None)
    config = uvicorn.Config(app, port=int(PORT), access_log=False, log_level="warning")
    await uvicorn.Server(config).serve()
