"""Watches stores, moves the files whose runs have ended, and clears away what a crash left."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from headrace.engine.duties import duty
from headrace.engine.files.disk import DRAFTS
from headrace.engine.files.moving import ORDER_MOVE, TAKE_MOVES, move
from headrace.engine.files.watching import TAKE_WATCHES, look
from headrace.engine.runs.aftermath import Ending, after_run
from headrace.engine.runtime import Engine
from headrace.tenants.database import UNAVAILABLE, Row, Transaction

log = logging.getLogger(__name__)


@duty(every=1)
async def watch_files(engine: Engine) -> None:
    """Each in a task of its own, so that a slow store holds up no other."""

    async def attempt(work: Callable[[Engine, Row], Awaitable[None]], row: Row) -> None:
        try:
            with suppress(*UNAVAILABLE):
                await work(engine, row)
        except Exception:
            log.exception("Work on a File Store broke; it will be tried again")

    async with asyncio.TaskGroup() as tasks:
        while True:
            with suppress(*UNAVAILABLE):
                for take, work in ((TAKE_WATCHES, look), (TAKE_MOVES, move)):
                    for row in await take.all(engine.platform.db.pool):
                        tasks.create_task(attempt(work, row))
            await asyncio.sleep(1)


@after_run(lambda ending: ending.run.trigger == "file")
async def order_move(engine: Engine, tx: Transaction, ending: Ending) -> None:
    await ORDER_MOVE.all(tx, id=ending.run.id)


@duty(every=3600)
async def sweep_drafts(engine: Engine) -> None:
    def sweep() -> None:
        for draft in (engine.platform.files / DRAFTS).glob("*"):
            with suppress(FileNotFoundError):
                if draft.stat().st_mtime < time.time() - 86400:
                    draft.unlink()

    await asyncio.to_thread(sweep)
