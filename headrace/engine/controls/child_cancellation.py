"""Cancelling a child run from its parent's step, and telling when it has really stopped."""

from dataclasses import dataclass

from headrace.base.database import Sql, Transaction
from headrace.engine.controls import run_actions
from headrace.engine.runs import signals
from headrace.engine.runs.context import StepContext
from headrace.engine.runs.record import Run, decode_context, decode_progress

_ATTEMPT = Sql("SELECT attempt FROM runs WHERE id = :id")
_UNSETTLED = """
SELECT id, status, unresolved, progress, context FROM runs
WHERE {} = ANY(:ids::uuid[]) AND (status IS NULL OR status IN ('cancelled', 'error'))
"""
_ITSELF, _CHILDREN = Sql(_UNSETTLED.format("id")), Sql(_UNSETTLED.format("parent_id"))


def _failure_signal(attempt: int) -> str:
    return f"cancelled by a failure:{attempt}"


async def cancelled_by_failure(tx: Transaction, run: Run) -> bool:
    """Whether the run was cancelled because an ancestor failed, timed out or ended without it, and
    not at someone's request."""
    return await signals.read(tx, run.id, _failure_signal(run.attempt)) is not signals.NO_SIGNAL


async def cancel_from(step: StepContext, child_id: str) -> None:
    """Cancel the step's child if it is open, and record why."""
    tx, parent = step.tx, step.setting.writer
    if not await signals.lock_run(tx, child_id):
        return
    await run_actions.cancel_within(step.engine, tx, child_id)
    if not parent.cancelled or await cancelled_by_failure(tx, parent.run):
        ((attempt,),) = await _ATTEMPT.all(tx, id=child_id)
        await signals.put(tx, child_id, _failure_signal(attempt), None)


@dataclass(slots=True)
class Stopping:
    """How far a cancelled run, and the runs that it waited for at any depth, have stopped."""

    any_open: bool = False
    any_writing: bool = False
    """Whether a write has been sent whose answer may still come."""
    unresolved: int = 0

    @classmethod
    async def of(cls, tx: Transaction, run_id: str) -> "Stopping":
        state, runs = cls(), await _ITSELF.all(tx, ids=[run_id])
        while runs:
            for run in runs:
                state.any_open |= run["status"] is None
                if run["status"] and run["unresolved"]:
                    state.unresolved += run["unresolved"]
                    state.any_writing |= bool(decode_progress(run["progress"]).underway)
            children = await _CHILDREN.all(tx, ids=[run["id"] for run in runs])
            runs = [child for child in children if decode_context(child["context"]).awaited]
        return state
