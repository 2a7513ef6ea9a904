"""Signals: how a form's answer, a callback or a child's result reaches a waiting step.

A sender locks the run's row first, as does a step that commits, so a signal cannot be lost while
the run is parking or cross a deadline unnoticed. The first signal under a name stands.
"""

from typing import Literal

from headrace.base import data
from headrace.base.data import Json
from headrace.base.database import Executor, Sql, Transaction
from headrace.engine.declarations.outcomes import Key
from headrace.engine.runs.engine import Engine

NO_SIGNAL = object()
CHILD_ENDED = "ended:"
"""Followed by a child's id, names the signal that says that the child has ended."""

_LOCK = Sql("SELECT FROM open_runs WHERE id = :id FOR UPDATE")
_SEND = Sql("""
WITH sent AS (
    INSERT INTO signals (run_id, name, value) VALUES (:id, :name, :value)
    ON CONFLICT DO NOTHING RETURNING run_id
)
UPDATE open_runs
SET signals = signals + 1, due_at = CASE WHEN state <> 'waiting' THEN due_at END,
    state = CASE WHEN state <> 'waiting' THEN state WHEN gated THEN 'held' ELSE 'ready' END
FROM sent WHERE id = sent.run_id RETURNING tenant_id, flow_id, state
""")
_PUT = Sql("""
INSERT INTO signals (run_id, name, value) VALUES (:id, :name, :value) ON CONFLICT DO NOTHING
""")
_WITHDRAW = Sql("DELETE FROM signals WHERE run_id = :id AND name = :name")
_READ = Sql("SELECT value FROM signals WHERE run_id = :id AND name = :name")
_ARRIVED = Sql("SELECT name FROM signals WHERE run_id = :id AND name = ANY(:names)")


def happened(key: Key) -> str:
    """Tells a step that goes on after its write that a person has said "It happened"."""
    return f"happened:{key}"


async def lock_run(tx: Transaction, run_id: str) -> bool:
    """Whether the run is open. Take this lock before any other row of the run's."""
    return await _LOCK.first(tx, id=run_id) is not None


async def send(
    engine: Engine, tx: Transaction, run_id: str, name: str, value: Json
) -> Literal["sent", "late", "ended"]:
    """`late`: the run already has a signal of this name."""
    if not await lock_run(tx, run_id):
        return "ended"
    row = await _SEND.first(tx, id=run_id, name=name, value=data.encode(value))
    if row is None:
        return "late"
    if row["state"] == "running":
        tx.after(lambda: engine.notifier.announce("signal", run_id))
    else:
        tx.after(lambda: engine.queued(*row))
    return "sent"


async def put(tx: Transaction, run_id: str, name: str, value: Json) -> None:
    """For a run's own step: take the name unless it is taken, and wake nobody."""
    await _PUT.all(tx, id=run_id, name=name, value=data.encode(value))


async def withdraw(tx: Transaction, run_id: str, name: str) -> None:
    await _WITHDRAW.all(tx, id=run_id, name=name)


async def read(on: Executor, run_id: str, name: str) -> Json:
    """The signal's value, or NO_SIGNAL."""
    row = await _READ.first(on, id=run_id, name=name)
    return NO_SIGNAL if row is None else data.decode(row["value"])


async def arrived(on: Executor, run_id: str, names: list[str]) -> set[str]:
    return {row["name"] for row in await _ARRIVED.all(on, id=run_id, names=names)}
