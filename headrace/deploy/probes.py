"""`/livez` and `/healthz` for a worker, which serves nothing else."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from headrace.base.errors import Refusal
from headrace.features.monitoring.health import readiness
from headrace.tenants.platform import Platform


class Probes:
    platform: Platform | None = None
    """Set while the worker takes runs: not before it is ready, nor while it drains."""


@asynccontextmanager
async def answering_probes(host: str, port: int | None) -> AsyncIterator[Probes]:
    probes = Probes()
    if port is None:
        yield probes
        return
    from aiohttp import web

    async def alive(request: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    async def health(request: web.Request) -> web.Response:
        platform = probes.platform
        status, body = await readiness(platform) if platform else (503, {"status": "not_working"})
        return web.json_response(body, status=status)

    app = web.Application()
    app.add_routes([web.get("/livez", alive), web.get("/healthz", health)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as fault:
            raise Refusal(f"Cannot listen on {host}:{port}: {fault.strerror}") from None
        yield probes
    finally:
        await runner.cleanup()
