"""How a run learns that a person has answered for the writes of a child that it waited for."""

import msgspec

from headrace.base.database import Executor, Sql, Transaction
from headrace.engine.runs import signals
from headrace.engine.runs.record import Run

_PREFIX = "answered:"
_ALL = Sql("SELECT value FROM signals WHERE run_id = :id AND starts_with(name, :prefix)")


class Note(msgspec.Struct):
    child: str
    attempt: int
    """The parent's attempt that it is meant for: the one after the answer."""
    went_on: bool
    """Whether the answer carried the child on."""
    to_send: bool
    """Whether the person asked for a write to be sent."""


async def leave(tx: Transaction, parent_id: str, note: Note) -> None:
    await remove(tx, parent_id, note.child)
    await signals.put(tx, parent_id, _PREFIX + note.child, msgspec.to_builtins(note))


async def remove(tx: Transaction, parent_id: str, child_id: str) -> None:
    await signals.withdraw(tx, parent_id, _PREFIX + child_id)


async def went_on(on: Executor, parent: Run, child_id: str) -> bool:
    """Whether the child was carried on along with this attempt of its parent."""
    stored = await signals.read(on, parent.id, _PREFIX + child_id)
    if stored is signals.NO_SIGNAL:
        return False
    note = msgspec.convert(stored, Note)
    return note.went_on and note.attempt >= parent.attempt


async def for_retry(on: Executor, parent: Run) -> list[Note]:
    """The notes for the parent's next attempt."""
    rows = await _ALL.all(on, id=parent.id, prefix=_PREFIX)
    notes = (msgspec.json.decode(row["value"], type=Note) for row in rows)
    return [note for note in notes if note.attempt == parent.attempt + 1]
