"""The periodic jobs that apply retention."""

import asyncio
from contextlib import suppress

from headrace.base.batches import Batch
from headrace.base.database import UNAVAILABLE, Row, Sql
from headrace.base.sharing import TENANT_ID
from headrace.engine.runs.engine import Engine, periodic
from headrace.features.monitoring.run_queries import newest_of
from headrace.features.retention.pruner import DEFAULT_DAYS, prune
from headrace.features.retention.uploads import delete_expired_uploads, stores_with_expired_uploads

_RETENTION = Batch("The deletion of old runs of Solution")
_UPLOADS = Batch("The deletion of old uploads of Solution")
_TAKE_CHANGED = Sql("""
UPDATE retentions SET changed = false FROM solutions s WHERE changed AND s.id = solution_id
RETURNING s.tenant_id, s.id
""")
_OVERDUE = Sql(f"""
SELECT s.tenant_id, s.id FROM solutions s LEFT JOIN retentions ON solution_id = s.id
WHERE (SELECT queued_at FROM runs WHERE {newest_of("solution_id", "s.id", 1, "ASC")})
      < clock_now() - make_interval(days => coalesce(days, {DEFAULT_DAYS}))
""")


async def _prune(engine: Engine, solution: Row) -> bool:
    return await _RETENTION.attempt(solution["id"], prune, engine.platform, *solution)


@periodic(every=600)
async def prune_old_runs(engine: Engine) -> None:
    await asyncio.gather(
        *(_prune(engine, row) for row in await _OVERDUE.all(engine.platform.db.pool))
    )


@periodic(every=2)
async def apply_new_retentions(engine: Engine) -> None:
    """Goes on looking for changes while it works, so that a long deletion holds up no other."""
    working: set[asyncio.Task[bool]] = set()
    async with asyncio.TaskGroup() as tasks:
        while True:
            with suppress(*UNAVAILABLE):
                changed = await _TAKE_CHANGED.all(engine.platform.db.pool)
                working.update(tasks.create_task(_prune(engine, row)) for row in changed)
            if not working:
                return
            _, working = await asyncio.wait(working, timeout=2)


@periodic(every=600)
async def prune_uploads(engine: Engine) -> None:
    async def prune_store(store: Row) -> None:
        TENANT_ID.set(store["tenant_id"])
        await _UPLOADS.attempt(store["id"], delete_expired_uploads, engine.platform, store)

    await asyncio.gather(*map(prune_store, await stores_with_expired_uploads(engine.platform)))
