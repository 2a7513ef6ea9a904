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
from typing import Any, NamedTuple
from uuid import UUID

from headrace.base import data
from headrace.base.errors import Invalid
from headrace.base.names import first_id_at, is_id, time_of
from headrace.base.times import parse_duration
from headrace.engine.declare import trigger_types
from headrace.engine.outcomes import ENDED, OPEN
from headrace.engine.runs.reading import COLUMNS, FROM, run_of
from headrace.engine.runs.record import Run
from headrace.engine.runs.scans import Shape, leap, scan
from headrace.tenants.database import Sql
from headrace.tenants.scope import Scope

STATUSES = ("open", *OPEN, *ENDED, "needs_attention")
_LISTED_OUTPUT = 64 * 1024
_CHUNK = 400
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
    shape = Shape(
        bool(wanted.flow_id),
        wanted.status,
        *map(bool, (wanted.version, wanted.trigger, wanted.q, wanted.parent)),
    )
    ids: list[str] = []
    deadline, values["chunk"] = time.monotonic() + _SEARCH_SECONDS, limit + 1
    while True:
        found, reached, more = (await scan(shape).using(pool, values))[0]
        ids += found or ()
        if len(ids) > limit:
            return ids[:limit], ids[limit - 1]
        if not more:
            return ids, None
        values |= {"before": reached, "chunk": max(_CHUNK, limit + 1)}
        if shape.leaps:
            values["hour"] = int(time_of(reached) // 3600)
            newest = (await leap(shape).using(pool, values))[0][0]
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
    return Choices(
        range(latest, 0, -1), sorted({*trigger_types(), "gateway", "sign_in", "subflow", "test"})
    )


async def flow_names(scope: Scope) -> dict[str, str]:
    """By slug."""
    rows = await _NAMES.all(scope.platform.db.pool, solution_id=scope.solution.id)
    return {row["slug"]: row["name"] for row in rows}
