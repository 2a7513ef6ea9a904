import asyncio
import signal

import click
import uvloop

from headrace.deploy.assembly import open_engine, prepared
from headrace.deploy.probes import answering_probes
from headrace.deploy.schema import migrate_apart
from headrace.deploy.settings import Settings
from headrace.deploy.tuning import tune_interpreter


async def _work(settings: Settings, host: str, port: int | None) -> None:
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    async with answering_probes(host, port) as probes, open_engine(settings) as engine:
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
    with prepared() as settings:
        migrate_apart(settings.database_url)
        uvloop.run(_work(settings, health_host, health_port))
