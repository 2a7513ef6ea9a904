"""Carries on a run whose child's write was answered for before the run had ended."""

from headrace.engine.runs.aftermath import Ending, after_run
from headrace.engine.runs.carrying_on import STOPPED, Family
from headrace.engine.runs.history import STARTS_CHILD
from headrace.engine.runtime import Engine
from headrace.tenants.database import Transaction


def _may_wait_for_a_child(ending: Ending) -> bool:
    steps = ending.version.graph.document.steps.values()
    return ending.run.status in STOPPED and any(step.type in STARTS_CHILD for step in steps)


@after_run(_may_wait_for_a_child)
async def carry_on_if_answered(engine: Engine, tx: Transaction, ending: Ending) -> None:
    await Family(engine, tx, ending.version.scope).carry_on_if_answered(ending.run.id)
