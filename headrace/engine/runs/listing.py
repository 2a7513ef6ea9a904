"""Lists of runs, newest first, at the same cost however many runs there are.

Ids sort by time, so bounds in time are bounds on the id. An index yields candidates in order,
and the filters that no index serves are tried on a chunk of those at a time. Between chunks
the search leaps to where the roll-ups say that such runs lie. When its time is up, it gives
what it has and a cursor to go on from.
"""

import re
import time
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple
from uuid import UUID

from headrace.base import data
from headrace.base.errors import Invalid
from headrace.base.names import first_id_at, is_id, time_of
from headrace.base.times import parse_duration
from headrace.engine.declare import trigger_types
from headrace.engine.outcomes import ENDED, OPEN
from headrace.engine.runs.reading import COLUMNS, FROM, STATUS, run_of
from headrace.engine.runs.record import Run
from headrace.engine.runs.store import LEASE_SECONDS
from headrace.tenants.database import Sql
from headrace.tenants.scope import Scope

STATUSES = ("open", *OPEN, *ENDED, "needs_attention")
LEASED = f"""SELECT id, flow_id FROM open_runs WHERE state = 'running'
AND due_at <= clock_now() + interval '{2 * LEASE_SECONDS} s' OFFSET 0"""
"""The runs that are running. They are few, and the index of due times has them first."""
_LISTED_OUTPUT = 64 * 1024
_CHUNK, _CHUNK_BYTES = 400, 1024 * 1024
_SEARCH_SECONDS = 0.04
_MAX_TEXT = 200
_LAST_ID = "ffffffff-ffff-ffff-ffff-ffffffffffff"


@dataclass(slots=True)
class RunFilter:
    """All but `flow_id` are as a user writes them; an empty one admits every run."""

    flow_id: str = ""
    status: str = ""
    version: str = ""
    trigger: str = ""
    since: str = ""
    until: str = ""
    q: str = ""
    """Looked for in the payload and the title, ignoring case; or a run's id."""
    parent: str = ""

    def check(self) -> None:
        if self.status and self.status not in STATUSES:
            raise Invalid(f"A status is one of: {', '.join(STATUSES)}.", "invalid_status")
        if self.version and not re.fullmatch("[0-9]{1,9}", self.version):
            raise Invalid("A version is a whole number.", "invalid_version")
        if not re.fullmatch("[a-z_]{0,63}", self.trigger):
            raise Invalid("A trigger is a type's name, such as webhook.", "invalid_trigger")
        if len(self.q) > _MAX_TEXT:
            raise Invalid(
                f"The text to look for is at most {_MAX_TEXT} characters.", "invalid_text"
            )
        if self.parent and not is_id(self.parent):
            raise Invalid("'parent' is a run's id.", "invalid_parent")

    def given(self) -> dict[str, str]:
        """As a query string."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if value and name != "flow_id"}


class Found(NamedTuple):
    runs: list[Run]
    next: str | None
    """The cursor for older runs. With it, a page may be short or even empty."""


def _moment(name: str, text: str, now: float) -> float:
    """From ISO 8601, in UTC unless it says otherwise, or from a duration back from now."""
    try:
        if not re.match(r"\d{4}-", text):
            return now - parse_duration(text)
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        message = f"'{name}' is a time such as 2027-01-05T09:00:00Z, or a duration such as 24h."
        raise Invalid(message, "invalid_time") from None


def _values(scope: Scope, wanted: RunFilter, cursor: str) -> dict[str, Any]:
    wanted.check()
    if cursor and not is_id(cursor):
        raise Invalid("The cursor is not one that this list gave out.", "invalid_cursor")
    now, before = time.time(), cursor or _LAST_ID
    if wanted.until:
        before = min(before, first_id_at(_moment("until", wanted.until, now)))
    return {
        "solution_id": scope.solution.id,
        "flow_id": wanted.flow_id,
        "version": int(wanted.version or 0),
        "trigger": wanted.trigger,
        "floor": first_id_at(_moment("since", wanted.since, now) if wanted.since else 0),
        "before": before,
        "in_payload": _pattern(data.encode(wanted.q)[1:-1].decode()),
        "in_title": _pattern(wanted.q.replace("\0", "\ufffd")),
        "id": wanted.q,
        "parent": wanted.parent,
    }


def _pattern(text: str) -> str:
    """Ignores case in every script, whatever the database's locale."""
    cases = ({c for c in (char, char.lower(), char.upper()) if len(c) == 1} for char in text)
    return "".join("[" + "".join(f"\\U{ord(c):08x}" for c in each) + "]" for each in cases)


class _Shape(NamedTuple):
    """Which filters are given. Each shape has statements, and so plans, of its own."""

    flow: bool
    status: str
    version: bool
    trigger: bool
    text: bool
    parent: bool

    @property
    def owner(self) -> str:
        return "flow_id = :flow_id" if self.flow else "solution_id = :solution_id"

    @property
    def flows(self) -> str:
        return "f.solution_id = :solution_id" + (" AND f.id = :flow_id" if self.flow else "")

    @property
    def leaps(self) -> bool:
        return self.status in ("", *ENDED) and not self.parent and bool(self.kinds)

    @property
    def kinds(self) -> list[str]:
        """The conditions that no index serves, on a run or a span `r`."""
        numbered = f"SELECT id FROM flow_versions WHERE {self.owner} AND number = :version"
        conditions = {
            f"r.version_id IN ({numbered})": self.version,
            "r.trigger = :trigger": self.trigger,
            "r.status = 'success'": self.status == "success",
        }
        return [condition for condition, given in conditions.items() if given]


def _candidates(shape: _Shape) -> str:
    bounds, newest = "id < :before AND id >= :floor", "ORDER BY id DESC LIMIT :chunk"
    if shape.parent:
        return f"SELECT id FROM runs WHERE parent_id = :parent AND {bounds} {newest}"
    if shape.status == "needs_attention":
        unresolved = "solution_id = :solution_id AND unresolved > 0"
        return f"SELECT id FROM runs WHERE {unresolved} AND {bounds} {newest}"
    if shape.status in ("", "success"):
        return f"SELECT id FROM runs WHERE {shape.owner} AND {bounds} {newest}"
    if shape.status == "running":
        return f"""SELECT id FROM ({LEASED}) leased
        WHERE flow_id IN (SELECT id FROM flows f WHERE {shape.flows}) AND {bounds} {newest}"""
    source = f"runs WHERE status = '{shape.status}' AND" if shape.status in ENDED else ""
    return f"""SELECT c.id FROM flows f, LATERAL (
        SELECT id FROM {source or "open_runs WHERE"} flow_id = f.id AND {bounds} {newest}) c
    WHERE {shape.flows} {newest}"""


_IS = {
    "": "true",
    "open": "r.status IS NULL",
    "success": "true",
    "needs_attention": "unresolved > 0",
}


@cache
def _scan(shape: _Shape) -> Sql:
    """The ids of one chunk that match, how many it held, and the last that was looked at."""
    conditions = [
        f"r.{shape.owner}",
        *shape.kinds,
        _IS.get(shape.status, f"{STATUS} = '{shape.status}'"),
    ]
    size, holds = "0", "true"
    if shape.text:
        size = "CASE WHEN admitted THEN octet_length(payload) ELSE 0 END"
        holds = "title ~ :in_title OR convert_from(payload, 'UTF8') ~ :in_payload"
    return Sql(f"""
    WITH chunk AS MATERIALIZED ({_candidates(shape)}), tried AS (
        SELECT *, sum({size}) OVER (ORDER BY id DESC ROWS UNBOUNDED PRECEDING) - {size} AS spent
        FROM chunk, LATERAL (
            SELECT {" AND ".join(conditions)} AS admitted, r.payload, r.title
            FROM runs r LEFT JOIN open_runs o USING (id) WHERE r.id = chunk.id OFFSET 0) r
    )
    SELECT array_agg(id::text ORDER BY id DESC)
               FILTER (WHERE CASE WHEN admitted THEN {holds} END) AS ids,
           min(id::text COLLATE "C") AS reached,
           count(*) < (SELECT count(*) FROM chunk) OR count(*) = :chunk AS more
    FROM tried WHERE spent < {_CHUNK_BYTES}""")


@cache
def _leap(shape: _Shape) -> Sql:
    """The greatest id that could match. A run is open, uncounted or in a span."""
    conditions = shape.kinds + ([f"r.status = '{shape.status}'"] if shape.status else [])
    return Sql(f"""
    SELECT greatest(
        (SELECT last_id FROM run_spans r
         WHERE {shape.owner} AND hour <= :hour AND first_id < :before AND {" AND ".join(conditions)}
         ORDER BY hour DESC, last_id DESC LIMIT 1),
        (SELECT id FROM uncounted_runs WHERE id < :before ORDER BY id DESC LIMIT 1),
        (SELECT o.id FROM flows f, LATERAL (
            SELECT id FROM open_runs WHERE flow_id = f.id AND id < :before ORDER BY id DESC LIMIT 1
         ) o WHERE {shape.flows} ORDER BY o.id DESC LIMIT 1))""")


_RUNS = Sql(f"""
SELECT {COLUMNS}, CASE WHEN length(r.response) < :output THEN r.response END, NULL
{FROM} WHERE r.id = ANY(:ids::uuid[]) AND r.solution_id = :solution_id ORDER BY r.id DESC
""")
_NAMED = Sql("""
SELECT FROM runs WHERE id = :id AND solution_id = :solution_id AND :flow_id IN ('', flow_id::text)
""")


def _just_after(run_id: str) -> str:
    return str(UUID(int=UUID(run_id).int + 1))


async def find_ids(
    scope: Scope, wanted: RunFilter, limit: int, cursor: str = ""
) -> tuple[list[str], str | None]:
    """Up to `limit` ids, and the cursor to go on from."""
    values, pool = _values(scope, wanted, cursor), scope.platform.db.pool
    if is_id(wanted.q) and await _NAMED.using(pool, values):
        values["floor"] = max(values["floor"], wanted.q)
        values["before"] = min(values["before"], _just_after(wanted.q))
        wanted = replace(wanted, q="")
    shape = _Shape(
        bool(wanted.flow_id),
        wanted.status,
        *map(bool, (wanted.version, wanted.trigger, wanted.q, wanted.parent)),
    )
    ids: list[str] = []
    deadline, values["chunk"] = time.monotonic() + _SEARCH_SECONDS, limit + 1
    while True:
        found, reached, more = (await _scan(shape).using(pool, values))[0]
        ids += found or ()
        if len(ids) > limit:
            return ids[:limit], ids[limit - 1]
        if not more:
            return ids, None
        values |= {"before": reached, "chunk": max(_CHUNK, limit + 1)}
        if shape.leaps:
            values["hour"] = int(time_of(reached) // 3600)
            newest = (await _leap(shape).using(pool, values))[0][0]
            if newest is None or newest < values["floor"]:
                return ids, None
            values["before"] = min(reached, _just_after(newest))
        if time.monotonic() > deadline:
            return ids, values["before"]


async def list_runs(
    scope: Scope, wanted: RunFilter, limit: int, cursor: str = "", outputs: bool = False
) -> Found:
    """With `outputs`, each run has its output unless that is over 64 KB."""
    ids, following = await find_ids(scope, wanted, limit, cursor)
    if not ids:
        return Found([], following)
    rows = await _RUNS.all(
        scope.platform.db.pool,
        ids=ids,
        solution_id=scope.solution.id,
        output=_LISTED_OUTPUT if outputs else 0,
    )
    return Found([run_of(scope, row) for row in rows], following)


_NAMES = Sql("SELECT slug, name FROM flows WHERE solution_id = :solution_id")
_VERSIONS = Sql("SELECT max(number) FROM flow_versions WHERE flow_id = :flow_id")


class Choices(NamedTuple):
    """What a page offers to filter by."""

    versions: range
    triggers: list[str]


async def choices(scope: Scope, flow_id: str) -> Choices:
    row = await _VERSIONS.first(scope.platform.db.pool, flow_id=flow_id) if flow_id else None
    latest = (row and row[0]) or 0
    return Choices(range(latest, 0, -1), sorted({*trigger_types(), "subflow", "test"}))


async def flow_names(scope: Scope) -> dict[str, str]:
    """By slug."""
    rows = await _NAMES.all(scope.platform.db.pool, solution_id=scope.solution.id)
    return {row["slug"]: row["name"] for row in rows}
