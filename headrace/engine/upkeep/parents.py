"""Tells a waiting Subflow step that its child has ended."""

from headrace.engine.runs import signals
from headrace.engine.runs.aftermath import Ending, after_run
from headrace.engine.runs.children import ended_signal
from headrace.engine.runtime import Engine
from headrace.tenants.database import Transaction


@after_run(lambda ending: ending.context.awaited)
async def tell_parent(engine: Engine, tx: Transaction, ending: Ending) -> None:
    if parent_id := ending.run.parent_id:
        await signals.send(engine, tx, parent_id, ended_signal(ending.run.id), None)
