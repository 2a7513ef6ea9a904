"""How a run learns that a person has answered for the writes of a child that it waited for."""

import msgspec

from headrace.base.database import Executor, Sql, Transaction
from headrace.engine.runs import signals
from headrace.engine.runs.record import Run

_PREFIX = "answered:"
_ALL = Sql("SELECT value FROM signals WHERE run_id = :id AND starts_with(name, :prefix)")


class Note(msgspec.Struct):
    """Tells a parent that a person has resolved the writes of a child that it waited for."""

    child: str
    attempt: int
    """The parent's attempt that it is meant for: the one after the decision."""
    went_on: bool
    """Whether the decision reopened the child."""
    to_send: bool
    """Whether the person asked for a write to be sent."""


async def leave(tx: Transaction, parent_id: str, resolved: Note) -> None:
    await remove(tx, parent_id, resolved.child)
    await signals.put(tx, parent_id, _PREFIX + resolved.child, msgspec.to_builtins(resolved))


async def remove(tx: Transaction, parent_id: str, child_id: str) -> None:
    await signals.withdraw(tx, parent_id, _PREFIX + child_id)


async def went_on(on: Executor, parent: Run, child_id: str) -> bool:
    """Whether the child was reopened along with this attempt of its parent."""
    stored = await signals.read(on, parent.id, _PREFIX + child_id)
    if stored is signals.NO_SIGNAL:
        return False
    resolved = msgspec.convert(stored, Note)
    return resolved.went_on and resolved.attempt >= parent.attempt


async def for_retry(on: Executor, parent: Run) -> list[Note]:
    """Return the signals that are meant for the parent's next attempt."""
    rows = await _ALL.all(on, id=parent.id, prefix=_PREFIX)
    found = (msgspec.json.decode(row["value"], type=Note) for row in rows)
    return [resolved for resolved in found if resolved.attempt == parent.attempt + 1]
