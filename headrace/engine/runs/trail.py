"""A run's trail as people read it: one item for each step and iteration."""

import re
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec import Struct

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Invalid, NotFound
from headrace.base.times import iso
from headrace.engine.flows.graph import CLOSER
from headrace.engine.outcomes import FREED, SET_ASIDE, UNFINISHED, Entry, Iteration
from headrace.engine.runs.keeping import keeping_of
from headrace.engine.runs.large_values import decoder
from headrace.engine.runs.record import Run
from headrace.engine.runs.tables import LONG_TRAIL, NOTABLE
from headrace.tenants.database import Sql
from headrace.tenants.scope import Scope

_WANTED = """SELECT number, entries FROM trail
WHERE run_id = :id AND number >= :start AND number < :stop
  AND (has_top OR NOT :top) AND (has_failure OR NOT :failed)
  AND (:needle = ''::bytea OR position(:needle IN entries) > 0)"""
_FIRST = "ORDER BY number LIMIT :few"
_PIECES = Sql(f"{_WANTED} {_FIRST}")
_NOTABLE_PIECES = Sql(f"""
({_WANTED} AND number < {LONG_TRAIL} {_FIRST}) UNION ALL ({_WANTED} AND {NOTABLE} {_FIRST}) {_FIRST}
""")
_LARGE = Sql("""
SELECT value FROM large_values WHERE run_id = :id AND number = :number
UNION ALL SELECT payload FROM runs WHERE id = :id AND :number = 0
""")
_READ_BYTES = 256 * 1024
_PAGE_BYTES = 32 * 1024 * 1024


class Large(Struct):
    """Stands in an item for a value that is stored apart."""

    number: int


class Place(NamedTuple):
    """Where an entry is in the trail. As text, it is a cursor."""

    piece: int
    entry: int

    @classmethod
    def read(cls, cursor: str) -> "Place":
        if not (found := re.fullmatch(r"([0-9]{1,9})\.([0-9]{1,9})", cursor or "0.0")):
            raise Invalid("The cursor is not one that this list gave out.", "invalid_cursor")
        return cls(int(found[1]), int(found[2]))

    @property
    def following(self) -> "Place":
        return Place(self.piece, self.entry + 1)

    def __str__(self) -> str:
        return f"{self.piece}.{self.entry}"


@dataclass(frozen=True, slots=True)
class TrailFilter:
    top: bool = False
    """Only the steps outside every Loop."""
    failed: bool = False
    step: str | None = None
    iteration: Iteration | None = None
    unfinished: bool = False
    """Also claims, waits and the starts of Loops."""
    set_aside: bool = False
    """The notes of Loop items that were set aside, in place of steps."""

    @property
    def needle(self) -> bytes:
        """What a piece's JSON must hold, so that the database can pass over the others."""
        if self.iteration:
            return b'",' + data.encode(self.iteration)
        return b"[" + data.encode(self.step)[:-1] if self.step else b""

    def admits(self, item: Entry | Any) -> bool:
        return (
            self.set_aside == (item.status == SET_ASIDE)
            and not (self.top and item.iteration)
            and (not self.failed or item.status in ("error", "unknown"))
            and self.iteration in (None, item.iteration)
            and self.step in (None, item.step.removesuffix(CLOSER))
        )


_decode_piece: Callable[[bytes], list[Entry]] = decoder(list[Entry], Large)
_decode_value = decoder(Any, Large)


async def entries(
    scope: Scope, run: Run, wanted: TrailFilter, cursor: str = ""
) -> AsyncGenerator[tuple[str, Entry]]:
    """The current attempt's finished entries in the order they were made, each with the cursor
    that starts at it. They include what it kept from earlier attempts."""
    start, skip = max(Place.read(cursor), Place(run.progress.first_piece if run.progress else 0, 0))
    bounds = {"id": run.id, "stop": run.progress.pieces if run.progress else 0}
    pool, first = scope.platform.db.pool, start
    keeping = await keeping_of(pool, run)
    if keeping.drops_trail(run) and not wanted.set_aside:
        return
    failed = wanted.failed or wanted.set_aside
    query, few = _NOTABLE_PIECES if wanted.top or failed else _PIECES, 1
    values = {"top": wanted.top, "failed": failed, "needle": wanted.needle}
    while rows := await query.all(pool, start=start, few=few, **values, **bounds):
        for number, piece in rows:
            for index, entry in enumerate(_decode_piece(piece)):
                hidden = (entry.status in UNFINISHED and not wanted.unfinished) or (
                    CLOSER in entry.step and not entry.error
                )
                hidden |= entry.status == FREED
                if not hidden and (number > first or index >= skip) and wanted.admits(entry):
                    await keeping.withhold(entry, LargeValues(scope, run).opened)
                    yield f"{number}.{index}", entry
        start = rows[-1]["number"] + 1
        few = max(1, min(100, _READ_BYTES // max(len(row["entries"]) for row in rows)))


def item_of(run: Run, entry: Entry) -> dict[str, Json]:
    began = entry.status != "skipped"
    return {
        "step": entry.step.removesuffix(CLOSER),
        "iteration": list(entry.iteration),
        "status": entry.status,
        "outlet": entry.outlet if entry.status not in ("running", "waiting", "unknown") else None,
        "attempts": entry.attempts if began else 0,
        "tries": entry.pending.tries if entry.pending else [],
        "input": entry.input,
        "output": entry.output,
        "error": entry.error,
        "printed": entry.printed,
        "started_at": iso(run.queued_at + entry.started / 1000) if began else None,
        "duration_ms": entry.micros / 1000,
    }


def underway(run: Run, wanted: TrailFilter) -> list[dict[str, Json]]:
    """Items for the steps that have begun and have no result."""
    return [
        item_of(run, Entry(step.step, step.iteration, step.status, step.started))
        | {"due_at": step.due and iso(step.due)}
        for step in (run.progress.underway if run.progress else ())
        if wanted.admits(step)
    ]


class LargeValues:
    """Fetches the values that items only refer to."""

    def __init__(self, scope: Scope, run: Run) -> None:
        self._pool, self._run_id = scope.platform.db.pool, run.id
        self._loaded: dict[int, tuple[Json, int]] = {}
        self.size = 0
        """The bytes put in so far, counting a value each time it is used."""

    async def get(self, number: int) -> Json:
        if number not in self._loaded:
            row = await _LARGE.first(self._pool, id=self._run_id, number=number)
            if row is None:
                raise NotFound("The run has no such value.")
            before = self.size
            value = await self.fill(_decode_value(row[0])) if number else data.decode(row[0])
            self._loaded[number], self.size = (value, len(row[0]) + self.size - before), before
        value, size = self._loaded[number]
        self.size += size
        return value

    async def opened(self, value: Json) -> Json:
        return await self.get(value.number) if type(value) is Large else value

    async def fill(self, value: Json, depth: int = 0) -> Json:
        if type(value) is Large:
            return await self.get(value.number)
        if type(value) is dict and depth < 5 and len(value) <= 32:
            return {key: await self.fill(member, depth + 1) for key, member in value.items()}
        return value


async def read_trail(
    scope: Scope, run: Run, wanted: TrailFilter, cursor: str, limit: int
) -> tuple[list[dict[str, Json]], str | None]:
    """A page of whole items, and the next page's cursor. Unfinished steps end the last page."""
    items: list[dict[str, Json]] = []
    large = LargeValues(scope, run)
    async for place, entry in entries(scope, run, wanted, cursor):
        if len(items) == limit or large.size > _PAGE_BYTES:
            return items, place
        entry.input, entry.output = await large.fill(entry.input), await large.fill(entry.output)
        items.append(item_of(run, entry))
    return items + underway(run, wanted), None
