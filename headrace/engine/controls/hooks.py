"""What the end of a run means for its parent and its children.

A failure is not passed on: the run has handed that work over, and nothing else would do it.
"""

from headrace.base.database import Transaction
from headrace.engine.controls import run_actions
from headrace.engine.controls.child_cancellation import cancelled_by_failure
from headrace.engine.controls.children import ended_signal
from headrace.engine.controls.continuation import STOPPED, Family
from headrace.engine.runs import signals
from headrace.engine.runs.completion import EndedRun, on_completion
from headrace.engine.runs.engine import Engine


def _may_wait_for_a_child(ending: EndedRun) -> bool:
    nodes = ending.version.graph.nodes.values()
    return ending.run.status in STOPPED and any(node.action.kind.starts_child for node in nodes)


@on_completion(_may_wait_for_a_child)
async def carry_on_if_answered(engine: Engine, tx: Transaction, ending: EndedRun) -> None:
    await Family(engine, tx, ending.version.scope).carry_on_if_answered(ending.run.id)


@on_completion(lambda ending: ending.run.status == "cancelled" and ending.version.graph.detaches)
async def cancel_children(engine: Engine, tx: Transaction, ending: EndedRun) -> None:
    if not await cancelled_by_failure(tx, ending.run):
        for child_id in await run_actions.detached_children(tx, ending.run.id, status=None):
            await run_actions.cancel_within(engine, tx, child_id)


@on_completion(lambda ending: ending.context.awaited)
async def tell_parent(engine: Engine, tx: Transaction, ending: EndedRun) -> None:
    if parent_id := ending.run.parent_id:
        await signals.send(engine, tx, parent_id, ended_signal(ending.run.id), None)
