"""Wakes the workers of other processes through an arq job, so that they claim runs at once.

arq holds no state of any run. If Redis is flushed or lost, workers still poll once a second.
"""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from arq import ArqRedis
from arq.worker import Worker, func
from redis.asyncio import ConnectionPool
from redis.asyncio.client import Pipeline
from redis.exceptions import RedisError

from headrace.base import data

log = logging.getLogger(__name__)

Redis = ArqRedis

_QUEUE = "headrace:work"
_POLL = 0.03


class _Pipeline(Pipeline):
    async def reset(self) -> None:
        """If cancelled here, as at a shutdown, redis-py keeps the connection and later logs an
        error about it. The pool closes it."""
        try:
            await super().reset()  # type: ignore[no-untyped-call]
        finally:
            self.connection = None


class _Redis(ArqRedis):
    def pipeline(self, transaction: bool = True, shard_hint: str | None = None) -> Pipeline:
        return _Pipeline(self.connection_pool, self.response_callbacks, transaction, shard_hint)


def connect(url: str) -> ArqRedis:
    pool = ConnectionPool.from_url(url, socket_connect_timeout=2)
    return _Redis(pool, job_serializer=data.encode, default_queue_name=_QUEUE)


class WorkerWakeups:
    """Sends and receives wake-ups. Requests that come close together become one job."""

    def __init__(self, redis: ArqRedis | None) -> None:
        self._redis, self._requested = redis, asyncio.Event()

    def request(self) -> None:
        self._requested.set()

    async def send_wakeups(self) -> None:
        while self._redis:
            await self._requested.wait()
            self._requested.clear()
            with suppress(RedisError, OSError):
                await self._redis.enqueue_job("work", _expires=5)
            await asyncio.sleep(_POLL)

    async def receive_wakeups(self, wake: Callable[[], None]) -> None:
        async def work(ctx: dict[Any, Any], *args: Any, **kwargs: Any) -> None:
            wake()

        while self._redis:
            worker = Worker(
                [func(work, name="work")],
                redis_pool=self._redis,
                queue_name=_QUEUE,
                poll_delay=_POLL,
                handle_signals=False,
                keep_result=0,
                retry_jobs=False,
                job_serializer=data.encode,
                job_deserializer=data.decode,
            )
            try:
                await worker.main()
            except (RedisError, OSError) as error:
                log.warning("Redis is not answering, so runs start on the tick: %s", error)
                # Its jobs fail for the same cause, and would each log a traceback.
                await asyncio.gather(*worker.tasks.values(), return_exceptions=True)
                await asyncio.sleep(5)
