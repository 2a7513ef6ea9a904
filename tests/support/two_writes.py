"""`headrace` with one more step, which makes two writes. No built-in step does."""

from functools import partial

from headrace.engine.sdk import Client, Config, Request, step
from tests.support.forking import Forked


class TwoWrites(Config):
    url: str


async def two_writes(config: TwoWrites, run):
    for path in ("/first", "/second"):
        await Client(run).write(Request("POST", config.url + path))
    return {}


def _declare():
    step(group="Connections", icon="globe", writes=True, tracks_sending=True)(two_writes)


launch = partial(Forked, prepare=_declare)
