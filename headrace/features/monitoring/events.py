"""A run's live events. All are read from stored rows, so a client can reconnect at any time."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from typing import NamedTuple

from headrace.base.change_poller import ChangePoller
from headrace.base.data import Json
from headrace.base.database import Sql
from headrace.engine.runs.engine import Engine
from headrace.engine.runs.reading import get_run
from headrace.engine.runs.record import Progress, Run
from headrace.features.monitoring import trail
from headrace.features.monitoring.step_status import marks_of
from headrace.features.monitoring.trail_items import item_of
from headrace.tenants.platform import Platform
from headrace.tenants.scope import Scope

_MAX_LOOP_EVENTS = 500
"""This many steps inside Loops get an event each. The rest are only counted."""
_BATCH_SECONDS = 0.1
_PING_SECONDS = 25

_FINGERPRINTS = Sql("""
SELECT id, concat(state, md5(progress),
                  CASE WHEN state = 'held' THEN (SELECT paused FROM flows WHERE id = flow_id) END)
FROM open_runs WHERE id = ANY(:keys::uuid[])
""")


class _RunChanges(ChangePoller):
    """Finds what no notification tells of: a move within the queue, or any change without Redis."""

    def __init__(self, platform: Platform) -> None:
        super().__init__(platform.db, "runs", _FINGERPRINTS, every=1)


class Event(NamedTuple):
    kind: str
    """`step`, `run`, `end`, or `ping` when nothing has changed for a while."""
    data: Json = None
    id: str | None = None


class _StepEvents:
    """Yields the steps that have not been sent to a client yet."""

    def __init__(self, scope: Scope, run: Run, after: str) -> None:
        """A new client starts at the current attempt, once that has begun."""
        self._scope, self._left = scope, _MAX_LOOP_EVENTS
        progress = run.progress or Progress()
        first = progress.first_chunk if progress.chunks > progress.first_chunk else 0
        self._place = trail.Place.parse(after).following if after else trail.Place(first, 0)

    async def new(self, run: Run) -> AsyncIterator[Event]:
        for top in (False, True) if self._left else (True,):
            wanted = trail.TrailFilter(top, all_attempts=True)
            found = trail.entries(self._scope, run, wanted, str(self._place))
            async with aclosing(found):
                async for cursor, entry in found:
                    self._place = trail.Place.parse(cursor).following
                    item = item_of(run, entry)
                    del item["input"], item["output"]
                    yield Event("step", item, cursor)
                    self._left -= bool(entry.iteration)
                    if not self._left and not top:
                        break
            if self._left:
                break
        self._place = max(self._place, trail.Place(run.progress.chunks if run.progress else 0, 0))


async def stream(
    engine: Engine,
    scope: Scope,
    run_id: str,
    after: str,
    with_steps: bool,
    stopping: Callable[[], bool],
) -> AsyncIterator[Event]:
    """`after` is the id of the last event that the client received."""
    changes = engine.platform.service(_RunChanges)
    changes.is_stopping = stopping
    with engine.notifier.watch(run_id) as watch, changes.watching(run_id, watch.notify):
        run = await get_run(scope, run_id)
        steps, last_sent = _StepEvents(scope, run, after), None
        while not stopping():
            pieces = run.progress.chunks if run.progress else 0
            summary = run.public() | {"marks": marks_of(run, await trail.read_history(scope, run))}
            if run.open:
                summary["output"] = None  # It may be large, and would go with every change.
            if (summary, pieces) != last_sent:
                last_sent = summary, pieces
                if with_steps:
                    async for event in steps.new(run):
                        yield event
                yield Event("run", summary)
            if not run.open:
                yield Event("end", summary)
                return
            await asyncio.sleep(_BATCH_SECONDS)
            while not await watch.notified(_PING_SECONDS):
                yield Event("ping")
            run = await get_run(scope, run_id)
