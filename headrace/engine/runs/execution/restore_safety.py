"""Stops a run that was restored from a backup from repeating a write.

The run may have gone on after the backup was taken, so the outcome of its next writes is unknown.
`Context.restored` marks such a run and the runs that it starts.
"""

from msgspec.structs import replace

from headrace.base import data
from headrace.base.database import Executor, Sql
from headrace.engine.declarations.outcomes import StepError
from headrace.engine.runs.record import Context, decode_context

_CONTEXT = Sql("SELECT context FROM runs WHERE id = :id")
_STORE = Sql("UPDATE runs SET context = :context WHERE id = :id")


def refuse_write(context: Context, flow: str, step: str) -> None:
    if context.restored is not None and f"{flow}/{step}" not in context.restored:
        message = (
            "The run goes back to a backup, and may have got this far after that was taken. "
            "Sending it again also lets this step write for the items that follow."
        )
        raise StepError("restored", message, outcome_unknown=True)


async def mark(on: Executor, contexts: dict[str, bytes]) -> None:
    marked = (
        (run, replace(decode_context(stored), restored=[])) for run, stored in contexts.items()
    )
    await _STORE.many(on, ({"id": run, "context": data.encode(new)} for run, new in marked))


async def allow_writes(on: Executor, run_id: str, flow: str, steps: set[str]) -> None:
    """Allow these steps to write, because a person has asked for their writes to be sent."""
    context = decode_context((await _CONTEXT.all(on, id=run_id))[0]["context"])
    if context.restored is not None:
        context.restored += [f"{flow}/{step}" for step in steps]
        await _STORE.all(on, id=run_id, context=data.encode(context))
