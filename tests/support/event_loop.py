"""An event loop in a thread of its own, for connections that outlast one call from a test."""

import asyncio
import threading
from contextlib import contextmanager
from functools import cache


@cache
def _loop():
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def on_shared_loop(work):
    """Gives the result of an awaitable."""

    async def wait():
        return await work

    return asyncio.run_coroutine_threadsafe(wait(), _loop()).result()


@contextmanager
def entered(manager):
    """Holds an asynchronous context manager open on the shared loop."""
    value = on_shared_loop(manager.__aenter__())
    try:
        yield value
    finally:
        on_shared_loop(manager.__aexit__(None, None, None))
