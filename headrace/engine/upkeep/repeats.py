"""The setting `repeat_until_stopped`."""

from contextlib import suppress

from msgspec.structs import replace

from headrace.base.errors import Invalid
from headrace.engine.firing.screening import Filtered
from headrace.engine.flows.settings import MAX_REPEATS
from headrace.engine.runs.aftermath import Ending, after_run
from headrace.engine.runs.launch import Launch
from headrace.engine.runs.reading import get_start
from headrace.engine.runs.starting import enqueue
from headrace.engine.runtime import Engine
from headrace.tenants.database import Transaction


def _repeats(ending: Ending) -> bool:
    return (
        ending.version.graph.settings.repeat_until_stopped
        and ending.run.trigger in ("manual", "schedule")
        and ending.run.status not in ("duplicate", "cancelled", "error")
        and ending.context.repeats + 1 < MAX_REPEATS
    )


@after_run(_repeats)
async def start_again(engine: Engine, tx: Transaction, ending: Ending) -> None:
    run, target = ending.run, await engine.versions.like(ending.version)
    if target.version.graph.settings.repeat_until_stopped and (
        target.enabled or run.trigger == "manual"
    ):
        payload, context = await get_start(ending.version.scope, run.id)
        context = replace(context, repeats=context.repeats + 1)
        # A run that is retried and ends again must not start a second chain.
        launch = Launch(run.trigger, payload, context, f"after {run.id}", key_only=True)
        # The payload may lack a key that a newer version needs, or `when` be false by now.
        with suppress(Invalid, Filtered):
            await enqueue(engine, tx, target, launch)
