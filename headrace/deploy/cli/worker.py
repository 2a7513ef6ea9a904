import asyncio
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import click
import uvloop

from headrace.base.errors import Refusal
from headrace.deploy.assembly import open_engine, prepare_process
from headrace.deploy.cli import tune_interpreter
from headrace.deploy.schema import migrate_in_subprocess
from headrace.deploy.settings import Settings
from headrace.features.monitoring.health import readiness
from headrace.tenants.platform import Platform


class _Probes:
    platform: Platform | None = None
    """Set while the worker takes runs: not before it is ready, nor while it drains."""


@asynccontextmanager
async def _serve_probes(host: str, port: int | None) -> AsyncIterator[_Probes]:
    """Answer `/livez` and `/healthz`, if there is a port."""
    probes = _Probes()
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
        except OSError as error:
            raise Refusal(f"Cannot listen on {host}:{port}: {error.strerror}") from None
        yield probes
    finally:
        await runner.cleanup()


async def _work(settings: Settings, host: str, port: int | None) -> None:
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    async with _serve_probes(host, port) as probes, open_engine(settings) as engine:
        probes.platform = engine.platform
        tune_interpreter()
        click.echo("The worker is ready.")
        await stopping.wait()
        probes.platform = None


@click.command()
@click.option("--health-host", default="127.0.0.1", show_default=True)
@click.option("--health-port", type=click.IntRange(1, 65535), help="Answer /healthz and /livez.")
def worker(health_host: str, health_port: int | None) -> None:
    """Run flows, and serve nothing."""
    with prepare_process() as settings:
        migrate_in_subprocess(settings.database_url)
        uvloop.run(_work(settings, health_host, health_port))
