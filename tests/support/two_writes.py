"""`headrace` with one more step, which makes two writes. No built-in step does."""

import sys

from headrace.deploy.cli import main
from headrace.engine.sdk import Client, Config, Request, step
from tests.support.paths import ROOT
from tests.support.servers import execute


class TwoWrites(Config):
    url: str


async def two_writes(config: TwoWrites, run):
    for path in ("/first", "/second"):
        await Client(run).write(Request("POST", config.url + path))
    return {}


def launch(arguments, environment, log):
    importable = environment | {"PYTHONPATH": str(ROOT)}
    return execute(arguments, importable, log, [sys.executable, "-m", __name__])


if __name__ == "__main__":
    step(group="Connections", icon="globe", writes=True)(two_writes)
    main()
