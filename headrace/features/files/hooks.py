"""Moves the files whose runs have ended, and removes the unfinished files that a crash left."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path

from headrace.base.batches import Batch
from headrace.base.database import UNAVAILABLE, Transaction
from headrace.engine.runs.completion import EndedRun, on_completion
from headrace.engine.runs.engine import Engine
from headrace.engine.runs.periodic import periodic
from headrace.features.files.disk import DRAFTS, FilesFolder
from headrace.features.files.moves import ORDER_MOVE, TAKE_MOVES, move

_MOVES = Batch("The move of the file of run")
_DRAFTS = Batch("The removal of the unfinished file")


@periodic(every=1)
async def move_files(engine: Engine) -> None:
    """Moves each file in a task of its own, so that a slow store holds up no other."""
    pool = engine.platform.db.pool
    async with asyncio.TaskGroup() as tasks:
        while True:
            with suppress(*UNAVAILABLE):
                for row in await TAKE_MOVES.all(pool):
                    key = f"{row['run_id']} {row['path']!r}"
                    tasks.create_task(_MOVES.attempt(key, move, engine, row))
            await asyncio.sleep(1)


@on_completion(lambda ending: ending.run.trigger == "file")
async def order_move(engine: Engine, tx: Transaction, ending: EndedRun) -> None:
    await ORDER_MOVE.all(tx, id=ending.run.id)


@periodic(every=3600)
async def sweep_drafts(engine: Engine) -> None:
    def remove_if_old(draft: Path) -> None:
        with suppress(FileNotFoundError):
            if draft.stat().st_mtime < time.time() - 86400:
                draft.unlink()

    drafts = engine.platform.service(FilesFolder).path / DRAFTS
    for draft in await asyncio.to_thread(lambda: list(drafts.glob("*"))):
        await _DRAFTS.attempt(draft.name, asyncio.to_thread, remove_if_old, draft)
