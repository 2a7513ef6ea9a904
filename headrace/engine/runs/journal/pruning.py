"""Removes from a settled run's stored trail what its flow does not keep."""

from operator import attrgetter
from typing import Any

import msgspec

from headrace.base import data
from headrace.base.data import Json
from headrace.base.database import Sql, Transaction
from headrace.engine.declarations.outcomes import SET_ASIDE, Entry
from headrace.engine.runs.journal.large_values import decoder
from headrace.engine.runs.journal.trail_policy import TrailPolicy, is_settled
from headrace.engine.runs.record import Run

_DROP_PLAIN = Sql("DELETE FROM trail WHERE run_id = :id AND NOT has_failure")
_NEXT = Sql("""
SELECT number, entries FROM trail WHERE run_id = :id AND number > :after ORDER BY number LIMIT 5
""")
_REWRITE = Sql("""
UPDATE trail SET entries = :entries, has_failure = :has_failure
WHERE run_id = :id AND number = :number
""")
_LARGE = Sql("SELECT value FROM large_values WHERE run_id = :id AND number = :number")
_DROP_LARGE = Sql("DELETE FROM large_values WHERE run_id = :id AND number <> ALL(:used::int[])")


def _mark(number: int) -> msgspec.Raw:
    return msgspec.Raw(b"%de0" % number)


_decode_piece, _decode_value = decoder(list[Entry], _mark), decoder(Any, _mark)


def is_due(keeping: TrailPolicy, run: Run) -> bool:
    return keeping.drops_trail(run) or (bool(keeping.fields) and is_settled(run))


async def prune(tx: Transaction, keeping: TrailPolicy, run: Run) -> None:
    """The notes of items that were set aside always stay."""

    async def opened(value: Json) -> Json:
        number = int(bytes(value)[:-2]) if type(value) is msgspec.Raw else 0
        row = await _LARGE.first(tx, id=run.id, number=number) if number else None
        return _decode_value(row[0]) if row else value

    used: set[int] = set()
    note_used, after = decoder(Any, used.add), -1
    if whole := keeping.drops_trail(run):
        await _DROP_PLAIN.all(tx, id=run.id)
    while pieces := await _NEXT.all(tx, id=run.id, after=after):
        for after, stored in pieces:
            entries = [e for e in _decode_piece(stored) if e.status == SET_ASIDE or not whole]
            for entry in entries:
                await keeping.drop_detail(entry, opened)
            note_used(encoded := data.encode(entries))
            if encoded != stored:
                failed = any(map(attrgetter("error"), entries))
                await _REWRITE.all(tx, id=run.id, number=after, entries=encoded, has_failure=failed)
    # A large value can hold only those that were stored before it.
    for number in range(run.progress.large_values if run.progress else 0, 0, -1):
        if number in used and (row := await _LARGE.first(tx, id=run.id, number=number)):
            note_used(row[0])
    await _DROP_LARGE.all(tx, id=run.id, used=list(used))
