"""Passes a Cancel on to the children that a run had started without waiting for them.

A failure is not passed on: the run has handed that work over, and nothing else would do it.
"""

from headrace.engine.runs import controls
from headrace.engine.runs.aftermath import Ending, after_run
from headrace.engine.runs.stopping import cancelled_by_failure
from headrace.engine.runtime import Engine
from headrace.tenants.database import Transaction


@after_run(lambda ending: ending.run.status == "cancelled" and ending.version.graph.detaches)
async def cancel_children(engine: Engine, tx: Transaction, ending: Ending) -> None:
    if not await cancelled_by_failure(tx, ending.run):
        for child_id in await controls.detached_children(tx, ending.run.id, status=None):
            await controls.cancel_within(engine, tx, child_id)
