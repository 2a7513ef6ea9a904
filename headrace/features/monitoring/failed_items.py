"""The Loop items that failed and were set aside."""

from collections.abc import AsyncGenerator

from headrace.base.data import Json
from headrace.engine.flows.graph import CLOSER
from headrace.engine.runs.record import Run
from headrace.features.monitoring import trail
from headrace.tenants.scope import Scope


async def failed_payloads(
    scope: Scope, run: Run, cursor: str = ""
) -> AsyncGenerator[tuple[str, dict[str, Json]]]:
    """Each with the cursor that starts at it. A Retry of the run takes them up again."""
    large = trail.LargeValues(scope, run)
    async for place, entry in trail.entries(scope, run, trail.TrailFilter(set_aside=True), cursor):
        yield (
            place,
            {
                "loop": entry.step.removesuffix(CLOSER),
                "iteration": list(entry.iteration),
                "index": entry.iteration[-1],
                "item": await large.fill(entry.output),
                "error": entry.error,
            },
        )
