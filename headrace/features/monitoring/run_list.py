"""Lists of runs, newest first, at the same cost however many runs there are.

Ids sort by time, so bounds in time are bounds on the id. An index yields candidates in order,
and the filters that no index serves are tried on a chunk of those at a time. Between chunks
the search leaps to where the roll-ups say that such runs lie. When its time is up, it gives
what it has and a cursor to go on from.

Short ids, titles and errors have indexes, and payloads have none. So a text is looked for in each
place apart, and the cursor holds a position for each: a slow place does not hold the others back.
"""

import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, NamedTuple, TypeAlias
from uuid import UUID

from headrace.base.database import Executor, Sql
from headrace.base.errors import Invalid
from headrace.base.names import is_id, time_of
from headrace.engine.declarations.registry import trigger_types
from headrace.engine.runs.reading import COLUMNS, FROM, run_of
from headrace.engine.runs.record import Run
from headrace.features.monitoring import run_queries
from headrace.features.monitoring.run_filters import LAST_ID
from headrace.features.monitoring.run_filters import RunFilter as RunFilter
from headrace.features.monitoring.run_queries import Chunk, Place, Shape
from headrace.features.monitoring.text_search import TextSearch
from headrace.tenants.scope import Scope

_LISTED_OUTPUT = 64 * 1024
_CHUNK, _BATCH = 400, 1000
_SCAN_SECONDS, _INDEX_SECONDS, _COUNT_SECONDS = 0.04, 0.5, 0.25
_PLACES: tuple[Place, ...] = ("short_id", "title_or_error", "payload")
_FINISHED = "end"
"""In a cursor, the position of a place that has been searched to its end."""

Values: TypeAlias = dict[str, Any]
Ids: TypeAlias = tuple[list[str], str | None]
"""Newest first, and the id to go on below."""


class Found(NamedTuple):
    runs: list[Run]
    next: str | None
    """The cursor for more runs. With it, a page may be short or even empty."""


_RUNS = Sql(f"""
SELECT {COLUMNS}, CASE WHEN length(r.response) < :output THEN r.response END, NULL
{FROM} WHERE r.id = ANY(:ids::uuid[]) AND r.solution_id = :solution_id ORDER BY r.id DESC
""")
_NAMED = Sql("""
SELECT FROM runs WHERE id = :id AND solution_id = :solution_id AND :flow_id IN ('', flow_id::text)
""")


def _just_after(run_id: str) -> str:
    return str(UUID(int=UUID(run_id).int + 1))


async def _prepare(scope: Scope, wanted: RunFilter) -> tuple[Shape, Values]:
    shape, values = wanted.shape(), wanted.values(scope)
    if is_id(wanted.q) and await _NAMED.using(scope.db, values):
        values["floor"] = max(values["floor"], wanted.q)
        values["before"] = min(values["before"], _just_after(wanted.q))
        shape = shape._replace(text="")
    return shape, values


def _positions(cursor: str, count: int) -> list[str]:
    """One for each of `count` places. A cursor of one id holds for them all."""
    positions = cursor.split(".") if "." in cursor else [cursor or LAST_ID] * count
    if len(positions) != count or not all(is_id(p) or p == _FINISHED for p in positions):
        raise Invalid("The cursor is not one that this list gave out.", "invalid_cursor")
    return positions


def _below(values: Values, position: str) -> Values:
    before = values["floor"] if position == _FINISHED else position
    return values | {"before": min(values["before"], before)}


async def _search(
    on: Executor,
    shape: Shape,
    values: Values,
    limit: int,
    seconds: float = _SCAN_SECONDS,
    next_chunk: Callable[[Executor, Shape, Values], Awaitable[Chunk]] = run_queries.next_chunk,
) -> Ids:
    ids: list[str] = []
    deadline, values = time.monotonic() + seconds, values | {"chunk": limit + 1}
    while True:
        found, reached, more = await next_chunk(on, shape, values)
        ids += found or ()
        if len(ids) > limit:
            return ids[:limit], ids[limit - 1]
        if not more:
            return ids, None
        values |= {"before": reached, "chunk": max(_CHUNK, limit + 1)}
        if shape.leaps:
            values["hour"] = int(time_of(reached) // 3600)
            newest = (await run_queries.leap(shape).using(on, values))[0][0]
            if newest is None or newest < values["floor"]:
                return ids, None
            values["before"] = min(reached, _just_after(newest))
        if time.monotonic() > deadline:
            return ids, values["before"]


async def _search_place(on: Executor, shape: Shape, values: Values, limit: int, text: str) -> Ids:
    no_short_id = shape.text == "short_id" and not values["short_id"]
    if no_short_id or values["before"] <= values["floor"]:
        return [], None
    if shape.text == "title_or_error" and not shape.parent:
        index = TextSearch(text, values["flow_id"] or values["solution_id"])
        return await _search(on, shape, values, limit, _INDEX_SECONDS, index.next_chunk)
    return await _search(on, shape, values, limit)


async def _find_ids(scope: Scope, wanted: RunFilter, limit: int, cursor: str) -> Ids:
    """The newest of what every place has found, and a cursor that goes on after those."""
    shape, values = await _prepare(scope, wanted)
    places = _PLACES if shape.text else ("",)
    starts, pool = _positions(cursor, len(places)), scope.db
    results = [
        await _search_place(pool, shape._replace(text=place), _below(values, at), limit, wanted.q)
        for place, at in zip(places, starts, strict=True)
    ]
    ids = sorted((each for found, _ in results for each in found), reverse=True)[:limit]
    positions = [
        min(start, ids[-1]) if found and found[-1] < ids[-1] else following or _FINISHED
        for start, (found, following) in zip(starts, results, strict=True)
    ]
    return ids, None if set(positions) == {_FINISHED} else ".".join(positions)


async def read_runs(scope: Scope, ids: list[str], outputs: bool = False) -> list[Run]:
    """Newest first. With `outputs`, each run has its output unless that is over 64 KB."""
    if not ids:
        return []
    rows = await _RUNS.all(
        scope.db,
        ids=ids,
        solution_id=scope.solution.id,
        output=_LISTED_OUTPUT if outputs else 0,
    )
    return [run_of(scope, row) for row in rows]


async def list_runs(
    scope: Scope, wanted: RunFilter, limit: int, cursor: str = "", outputs: bool = False
) -> Found:
    ids, following = await _find_ids(scope, wanted, limit, cursor)
    return Found(await read_runs(scope, ids, outputs), following)


async def batches(scope: Scope, wanted: RunFilter, cursor: str = "") -> AsyncIterator[Ids]:
    """All that match, strictly newest first. A batch may be empty."""
    shape, values = await _prepare(scope, wanted)
    position: str | None = _positions(cursor, 1)[0]
    while position:
        ids, position = await _search(scope.db, shape, _below(values, position), _BATCH)
        yield ids, position


async def matching(scope: Scope, wanted: RunFilter, ids: list[str]) -> list[str]:
    """Those among `ids` that the filter admits."""
    shape, values = await _prepare(scope, wanted)
    values["ids"] = [*filter(is_id, ids)]
    return [row[0] for row in await run_queries.among(shape).using(scope.db, values)]


async def count_runs(scope: Scope, wanted: RunFilter, cursor: str = "") -> tuple[int, str | None]:
    """How many match. A text has to be looked for in every payload, so its count may stop early,
    with a cursor from which to count the rest."""
    if not wanted.q:
        values = _below(wanted.values(scope), _positions(cursor, 1)[0])
        return (await run_queries.total(wanted.shape()).using(scope.db, values))[0][0], None
    count, deadline = 0, time.monotonic() + _COUNT_SECONDS
    async for ids, following in batches(scope, wanted, cursor):
        count += len(ids)
        if time.monotonic() > deadline:
            return count, following
    return count, None


class Searched(NamedTuple):
    back_to: float
    share: float
    """Of the time that the runs span, from 0 to 1."""


async def searched(scope: Scope, wanted: RunFilter, cursor: str) -> Searched:
    """How far the search that gave this cursor has got, in its slowest place."""
    back_to = time_of(max(filter(is_id, cursor.split("."))))
    rows = await run_queries.extent(wanted.shape()).using(scope.db, wanted.values(scope))
    oldest, newest = (time_of(each) if each else back_to for each in rows[0])
    back_to = min(back_to, newest)
    return Searched(back_to, min(1, (newest - back_to) / max(newest - oldest, 0.001)))


_NAMES = Sql("SELECT slug, name FROM flows WHERE solution_id = :solution_id")
_VERSIONS = Sql("SELECT max(number) FROM flow_versions WHERE flow_id = :flow_id")


class Choices(NamedTuple):
    """What a page offers to filter by."""

    versions: range
    triggers: list[str]


async def choices(scope: Scope, flow_id: str) -> Choices:
    row = await _VERSIONS.first(scope.db, flow_id=flow_id) if flow_id else None
    latest = (row and row[0]) or 0
    return Choices(
        range(latest, 0, -1), sorted({*trigger_types(), "gateway", "sign_in", "subflow", "test"})
    )


async def flow_names(scope: Scope) -> dict[str, str]:
    """By slug."""
    rows = await _NAMES.all(scope.db, solution_id=scope.solution.id)
    return {row["slug"]: row["name"] for row in rows}
