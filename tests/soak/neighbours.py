"""A second tenant that asks for all it can get, while the soak's own runs are judged."""

import asyncio
from contextlib import asynccontextmanager, suppress

import aiohttp

from tests.support.api import ok
from tests.support.calls import call, loop

_HANGS = 10
_EVERY = 3


def _publish(api, receiver_url):
    """Gives each flow's webhook, as often as it is called in a round."""
    rows = "{{ map(range(50000), n => {'id': n}) }}"
    hanging = {"it": call(f"{receiver_url}/read?seconds={_HANGS}", "GET")}
    loads = [
        (100, hanging),
        (3, {"each": loop(list(range(100)), "it", concurrency=100)} | hanging),
        (1, {"it": {"type": "eval", "config": {"expression": rows}}}),
    ]
    trigger = {"type": "webhook", "config": {"scheme": "none", "rate_limit": 1_000_000}}
    hooks = []
    for count, steps in loads:
        flow = api.publish(steps, trigger)
        hooks += [ok(api.post(f"{flow.path}/webhook/reveal"))["url"]] * count
    return hooks


async def _keep_calling(session, hooks):
    while True:
        for url in hooks:
            with suppress(aiohttp.ClientError):
                (await session.post(url, json={})).release()
        await asyncio.sleep(_EVERY)


@asynccontextmanager
async def beside_neighbour(site, session, receiver_url):
    """Its runs are not judged, except that none may be stuck."""
    with site.tenant("Heavy") as api:
        calling = asyncio.create_task(_keep_calling(session, _publish(api, receiver_url)))
    try:
        yield
    finally:
        calling.cancel()
