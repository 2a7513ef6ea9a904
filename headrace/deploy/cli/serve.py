import multiprocessing
import os
import signal
import socket
import threading

import click
import uvicorn
import uvloop
from litestar import Litestar

from headrace.base.errors import Refusal
from headrace.deploy.assembly import open_engine, open_platform, prepare_process
from headrace.deploy.cli import tune_interpreter
from headrace.deploy.logs import set_up_logging
from headrace.deploy.schema import migrate_in_subprocess
from headrace.deploy.settings import Settings
from headrace.tenants.invitations import set_up_link
from headrace.web.app import create_app
from headrace.web.http.protocol import BoundedHttp


def _stop_with(parent: multiprocessing.process.BaseProcess) -> None:
    """A process that outlived a killed parent would keep the port from the next server."""
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)


def app() -> Litestar:
    """The ASGI app factory, which uvicorn calls in each process."""
    set_up_logging(settings := Settings())
    if parent := multiprocessing.parent_process():
        threading.Thread(target=_stop_with, args=[parent], daemon=True).start()
    application = create_app(lambda: open_engine(settings))
    application.state["metrics_token"] = settings.metrics_token
    tune_interpreter()
    return application


async def _set_up_link(settings: Settings) -> str | None:
    async with open_platform(settings) as platform:
        return await set_up_link(platform)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
@click.option("--processes", default=1, show_default=True, type=click.IntRange(1))
@click.option("--web-only", is_flag=True, help="Leave the runs to `headrace worker`.")
def serve(host: str, port: int, processes: int, web_only: bool) -> None:
    """Serve the pages and the API, and run flows."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise Refusal(f"Cannot listen on {host}:{port}: {error.strerror}") from None
    name = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    with prepare_process(served_at=f"http://{name}:{port}") as settings:
        migrate_in_subprocess(settings.database_url)
        link = uvloop.run(_set_up_link(settings))
        click.echo(f"Headrace is starting at {settings.base_url}")
        if link:
            click.echo(f"Create the first account at {link}")
        settings.slots = 0 if web_only else settings.slots
        settings.export()
        uvicorn.run(
            f"{__name__}:app",
            factory=True,
            host=host,
            port=port,
            workers=processes,
            lifespan="on",
            http=BoundedHttp,
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=bool(settings.proxies),
            forwarded_allow_ips=settings.proxies,
            timeout_graceful_shutdown=5,
            # The default kills a process that is merely busy for 5 s, with its writes in flight.
            timeout_worker_healthcheck=60,
        )
