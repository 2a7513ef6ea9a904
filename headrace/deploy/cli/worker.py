import asyncio
import signal

import click
import uvloop

from headrace.deploy.assembly import open_engine, prepared
from headrace.deploy.schema import migrate
from headrace.deploy.settings import Settings


async def _work(settings: Settings) -> None:
    await migrate(settings.database_url)
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    async with open_engine(settings):
        click.echo("The worker is ready.")
        await stopping.wait()


@click.command()
def worker() -> None:
    """Run flows, and serve nothing."""
    with prepared() as settings:
        uvloop.run(_work(settings))
