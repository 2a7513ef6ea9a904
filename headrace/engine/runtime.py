"""The engine of one process, and the loops that keep it going."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

from headrace.base.discover import modules_of
from headrace.engine import worker
from headrace.engine.duties import DUTIES
from headrace.engine.flows.versions import Versions
from headrace.engine.hooks import Hooks
from headrace.engine.runs.news import News
from headrace.engine.runs.resume import Resumer
from headrace.engine.runs.slots import Slots
from headrace.tenants.database import UNAVAILABLE
from headrace.tenants.platform import Platform

log = logging.getLogger(__name__)

DRAIN_SECONDS = 35


@dataclass(slots=True)
class Engine:
    platform: Platform
    versions: Versions
    hooks: Hooks
    news: News
    slots: Slots
    bell: worker.Bell

    def call_workers(self, tenant_id: str) -> None:
        """A run of this tenant has become ready."""
        self.slots.wake()
        if not self.slots.has_room(tenant_id):
            self.bell.ring()


@asynccontextmanager
async def open_engine(
    platform: Platform, redis_url: str | None, slots: int
) -> AsyncIterator[Engine]:
    """Runs up to `slots` flows at once; with 0 it only starts and watches them."""
    redis = worker.connect(redis_url) if redis_url else None
    versions, news, bell = Versions(platform), News(redis), worker.Bell(redis)
    places = Slots(platform, Resumer(versions, news), slots)
    engine = Engine(platform, versions, Hooks(platform, versions), news, places, bell)
    news.listeners["cancel"] = engine.slots.cancel

    loops: dict[Callable[[], Awaitable[None]], float] = dict.fromkeys(
        [engine.slots.keep_working], 1
    )
    if redis:
        loops |= dict.fromkeys([news.keep_sending, news.keep_listening, bell.keep_ringing], 1)
    if redis and slots:
        loops[partial(bell.keep_answering, engine.slots.wake)] = 1
    if slots:
        modules_of("headrace.engine.upkeep")
        loops |= {partial(work, engine): every for work, every in DUTIES.items()}
    tasks = [asyncio.create_task(_repeat(*loop)) for loop in loops.items()]
    try:
        yield engine
    finally:
        await engine.slots.drain(DRAIN_SECONDS)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        if redis:
            await redis.connection_pool.disconnect()


async def _repeat(work: Callable[[], Awaitable[None]], pause: float) -> None:
    while True:
        try:
            await work()
        except UNAVAILABLE:
            await asyncio.sleep(1)
        except Exception:
            log.exception("A background duty broke; it will be tried again")
            await asyncio.sleep(pause)
        else:
            await asyncio.sleep(pause)
