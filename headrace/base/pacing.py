"""Keeps background work to a share of the time."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import monotonic


@asynccontextmanager
async def resting(times: float) -> AsyncIterator[None]:
    """After the block, pause for so many times as long as it took."""
    began = monotonic()
    yield
    await asyncio.sleep((monotonic() - began) * times)
