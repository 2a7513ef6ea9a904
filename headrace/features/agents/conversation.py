"""An Agent's run as a conversation, read from its trail."""

from dataclasses import dataclass, field

from headrace.base.data import Json
from headrace.engine.runs.record import Run
from headrace.features.monitoring import trail
from headrace.tenants.scope import Scope


@dataclass(slots=True)
class Turn:
    reply: dict[str, Json]
    """The output of the step that called the model."""
    results: dict[int, Json] = field(default_factory=dict)
    """The tools' results, keyed by the index of the call in `reply`."""


async def turns_of(scope: Scope, run: Run) -> list[Turn]:
    turns: dict[int, Turn] = {}
    large = trail.LargeValues(scope, run)
    async for _, entry in trail.entries(scope, run, trail.TrailFilter()):
        if entry.step == "model" and entry.output:
            turns[entry.iteration[0]] = Turn(await large.fill(entry.output))
        elif entry.step == "result" and entry.output:
            turns[entry.iteration[0]].results[entry.iteration[1]] = await large.fill(entry.output)
    return list(turns.values())
