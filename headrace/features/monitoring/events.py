"""A run as it happens. Every event is read from rows, so a listener can come back at any time."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from typing import NamedTuple

from headrace.base.data import Json
from headrace.engine.runs.engine import Engine
from headrace.engine.runs.reading import get_run
from headrace.engine.runs.record import Progress, Run
from headrace.features.monitoring import trail
from headrace.features.monitoring.step_status import marks_of
from headrace.features.monitoring.trail_items import item_of
from headrace.tenants.scope import Scope

_LOOPED_STEPS = 500
"""A listener hears of this many steps inside Loops one by one, and of the rest as counts."""
_GATHER = 0.1
_QUIET = 15
_LONGEST = 600
"""Seconds until the listener must come back, and so prove again that it may listen."""


class Event(NamedTuple):
    kind: str
    """`step`, `run`, `end`, or `ping` after a quiet spell."""
    data: Json = None
    id: str | None = None


class _Steps:
    """The steps that a listener has not heard of."""

    def __init__(self, scope: Scope, run: Run, after: str) -> None:
        """A new listener starts at the current attempt, once that has begun."""
        self._scope, self._left = scope, _LOOPED_STEPS
        progress = run.progress or Progress()
        first = progress.first_piece if progress.pieces > progress.first_piece else 0
        self._place = trail.Place.read(after).following if after else trail.Place(first, 0)

    async def new(self, run: Run) -> AsyncIterator[Event]:
        for top in (False, True) if self._left else (True,):
            wanted = trail.TrailFilter(top, all_attempts=True)
            found = trail.entries(self._scope, run, wanted, str(self._place))
            async with aclosing(found):
                async for cursor, entry in found:
                    self._place = trail.Place.read(cursor).following
                    item = item_of(run, entry)
                    del item["input"], item["output"]
                    yield Event("step", item, cursor)
                    self._left -= bool(entry.iteration)
                    if not self._left and not top:
                        break
            if self._left:
                break
        self._place = max(self._place, trail.Place(run.progress.pieces if run.progress else 0, 0))


async def follow(
    engine: Engine,
    scope: Scope,
    run_id: str,
    after: str,
    with_steps: bool,
    stopping: Callable[[], bool],
) -> AsyncIterator[Event]:
    """`after` is the id of the last event heard."""
    began = spoke = time.monotonic()
    with engine.notifier.watch(run_id) as watch:
        run = await get_run(scope, run_id)
        steps, told = _Steps(scope, run, after), None
        while time.monotonic() < began + _LONGEST and not stopping():
            pieces = run.progress.pieces if run.progress else 0
            summary = run.public() | {"marks": marks_of(run, await trail.read_history(scope, run))}
            if run.open:
                summary["output"] = None  # It may be large, and would go with every change.
            if (summary, pieces) != told:
                told, spoke = (summary, pieces), time.monotonic()
                if with_steps:
                    async for event in steps.new(run):
                        yield event
                yield Event("run", summary)
            elif time.monotonic() > spoke + _QUIET:
                spoke = time.monotonic()
                yield Event("ping")
            if not run.open:
                yield Event("end", summary)
                return
            await asyncio.sleep(_GATHER)
            await watch.next(1)
            run = await get_run(scope, run_id)
