"""Builds the engine of a process, and runs its background loops and periodic jobs."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

from headrace.base.batches import Batch
from headrace.base.discovery import import_all
from headrace.engine.controls.decisions import add_late_results
from headrace.engine.runs.completion import run_completion_hooks
from headrace.engine.runs.engine import PERIODIC_JOBS, Engine
from headrace.engine.runs.execution.worker import Worker
from headrace.engine.runs.lateness import recording_rounds
from headrace.engine.runs.queue import wakeups
from headrace.tenants.platform import Platform

DRAIN_SECONDS = 65
_Work = Callable[[], Awaitable[None]]
_LOOPS = Batch("The background loop", longest_pause=1)
"""Runs make no progress without these loops, so the pause after a failure does not grow."""
_JOBS = Batch("The periodic job")


def build_engine(platform: Platform, redis: wakeups.Redis | None = None, slots: int = 0) -> Engine:
    """Create an engine without starting its background loops."""
    return Engine(platform, redis, slots, add_late_results)


@asynccontextmanager
async def open_engine(
    platform: Platform, redis_url: str | None, slots: int
) -> AsyncIterator[Engine]:
    """Run an engine that executes up to `slots` runs at once. With 0 slots it only queues runs and
    waits for them."""
    redis = wakeups.connect(redis_url) if redis_url else None

    async def refresh_quotas() -> None:
        await platform.limits.refresh(platform.db.pool, platform.clock.now())

    async def receive_wakeups() -> None:
        await engine.worker_wakeups.receive_wakeups(engine.slots.wake)

    async def completion_hooks() -> None:
        await run_completion_hooks(engine)

    await refresh_quotas()
    engine = build_engine(platform, redis, slots)
    worker = Worker(engine)
    import_all("hooks")
    loops: list[_Work] = [worker.poll_queue, engine.admission.run_admission, refresh_quotas]
    if redis:
        loops += [engine.notifier.send_notifications, engine.notifier.receive_notifications]
        loops.append(engine.worker_wakeups.send_wakeups)
    if redis and slots:
        loops.append(receive_wakeups)
    if slots:
        loops.append(completion_hooks)
    coroutines = [_repeat(_LOOPS, loop.__name__, loop, 1) for loop in loops]
    if slots:
        for job, every in PERIODIC_JOBS.items():
            work = recording_rounds(platform.db.pool, job.__name__, partial(job, engine), every)
            coroutines.append(_repeat(_JOBS, job.__name__, work, every))
    tasks = [asyncio.create_task(each) for each in coroutines]
    try:
        yield engine
    finally:
        await worker.drain(DRAIN_SECONDS)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        if redis:
            await redis.connection_pool.disconnect()


async def _repeat(batch: Batch, name: str, work: _Work, every: float) -> None:
    while True:
        succeeded = await batch.attempt(name, work)
        await asyncio.sleep(every if succeeded else batch.pause_left(name))
