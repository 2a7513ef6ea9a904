"""The engine of one process, and the loops that keep it going."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

from headrace.base.discover import modules_of
from headrace.engine import worker
from headrace.engine.duties import DUTIES
from headrace.engine.flows.versions import Versions
from headrace.engine.gateway.doors import Gateway
from headrace.engine.hooks import Hooks
from headrace.engine.runs.admission import Admission
from headrace.engine.runs.aftermath import Aftermath
from headrace.engine.runs.gathering import Gatherer
from headrace.engine.runs.news import News
from headrace.engine.runs.rationing import Lines, RationedSlots
from headrace.engine.sandbox.pool import Sandboxes
from headrace.tenants.batches import Batch
from headrace.tenants.platform import Platform

DRAIN_SECONDS = 65
_Work = Callable[[], Awaitable[None]]
_LOOPS = Batch("The background loop", longest_pause=1)
"""Runs stand still without these, so their pause does not grow."""
_DUTIES = Batch("The background duty")


class Engine:
    def __init__(self, platform: Platform, redis: worker.Redis | None, slots: int) -> None:
        self.platform = platform
        self.versions = Versions(platform)
        self.hooks = Hooks(platform, self.versions)
        self.gateway = Gateway(platform, self.versions)
        self.news, self.bell = News(redis), worker.Bell(redis)
        self.gatherer = Gatherer(platform.db)
        self.slots, self.lines = RationedSlots(self, slots), Lines(platform)
        self.admission = Admission(platform.db, self._call_workers)
        self.aftermath = Aftermath(self)
        self.sandboxes = Sandboxes()
        self.news.listeners.update(cancel=self.slots.cancel, signal=self.slots.signal)

    def queued(self, tenant_id: str, flow_id: str, state: str) -> None:
        """A run has been committed to the queue in this state."""
        if state == "ready":
            self._call_workers(tenant_id)
        else:
            self.admission.nudge(flow_id)

    def _call_workers(self, tenant_id: str) -> None:
        self.slots.wake()
        if not self.slots.has_room(tenant_id):
            self.bell.ring()


@asynccontextmanager
async def open_engine(
    platform: Platform, redis_url: str | None, slots: int
) -> AsyncIterator[Engine]:
    """Runs up to `slots` flows at once; with 0 it only starts and watches them."""
    redis = worker.connect(redis_url) if redis_url else None

    async def learn_limits() -> None:
        await platform.limits.refresh(platform.db.pool, platform.clock.now())

    async def answer_bell() -> None:
        await engine.bell.keep_answering(engine.slots.wake)

    await learn_limits()
    engine = Engine(platform, redis, slots)
    modules_of("headrace.engine.upkeep")
    loops: list[_Work] = [engine.slots.keep_working, engine.admission.keep_admitting, learn_limits]
    if redis:
        loops += [engine.news.keep_sending, engine.news.keep_listening, engine.bell.keep_ringing]
    if redis and slots:
        loops.append(answer_bell)
    if slots:
        loops.append(engine.aftermath.keep_following)
    repeated = [_repeat(_LOOPS, loop.__name__, loop, 1) for loop in loops]
    if slots:
        repeated += [
            _repeat(_DUTIES, duty.__name__, partial(duty, engine), every)
            for duty, every in DUTIES.items()
        ]
    tasks = [asyncio.create_task(each) for each in repeated]
    try:
        yield engine
    finally:
        await engine.slots.drain(DRAIN_SECONDS)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await engine.sandboxes.aclose()
        if redis:
            await redis.connection_pool.disconnect()


async def _repeat(batch: Batch, name: str, work: _Work, every: float) -> None:
    while True:
        succeeded = await batch.attempt(name, work)
        await asyncio.sleep(every if succeeded else batch.pause_left(name))
