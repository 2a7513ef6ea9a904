"""Stops the children that a cancelled or failed run had started without waiting for them."""

from headrace.engine.runs import controls
from headrace.engine.runs.aftermath import Ending, after_run
from headrace.engine.runtime import Engine
from headrace.tenants.database import Transaction


def _leaves_children(ending: Ending) -> bool:
    return ending.run.status in ("cancelled", "error") and ending.version.graph.detaches


@after_run(_leaves_children)
async def cancel_children(engine: Engine, tx: Transaction, ending: Ending) -> None:
    for child_id in await controls.detached_children(tx, ending.run.id, status=None):
        await controls.cancel_within(engine, tx, child_id)
