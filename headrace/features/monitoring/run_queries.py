"""The SQL behind lists of runs, built for the combination of filters that is in use."""

from functools import cache
from typing import Any, Literal, NamedTuple, TypeAlias

from headrace.base.database import Executor, Sql
from headrace.engine.declarations.outcomes import ENDED, OPEN
from headrace.engine.runs.reading import STATUS
from headrace.engine.runs.store import LEASE_SECONDS
from headrace.engine.runs.tables import DATED_SHORT_ID, HAS_TEXT, SEARCH_TERMS

LEASED = f"""SELECT id, flow_id FROM open_runs WHERE state = 'running'
AND due_at <= clock_now() + interval '{2 * LEASE_SECONDS} s' OFFSET 0"""
"""The runs that are running. They are few, and the index of due times has them first."""
_CHUNK_BYTES = 1024 * 1024
_BOUNDS = "id < :before AND id >= :floor"

TextTarget: TypeAlias = Literal["", "any", "short_id", "title_or_error", "payload"]
"""Where a text is searched for; empty if there is no text."""


class Chunk(NamedTuple):
    ids: list[str] | None
    """The runs that match, newest first."""
    reached: str
    """Every run from this id up has been checked."""
    more: bool


def newest_of(column: str, owner: str, limit: int | str, order: str = "DESC") -> str:
    """End a WHERE clause so that only the index on `(column, id)` can serve it.

    With a plain `=`, once one owner has most of the rows, PostgreSQL walks the primary key
    instead, and a quiet owner's list reads all the rows of the busy one.
    """
    return (
        f"{column} = ANY(ARRAY[{owner}::uuid]) ORDER BY {column} {order}, id {order} LIMIT {limit}"
    )


class Shape(NamedTuple):
    """Which filters are given. Each shape has statements, and so plans, of its own."""

    flow: bool
    status: str
    test: str
    text: TextTarget
    version: bool
    trigger: bool
    parent: bool

    @property
    def owner(self) -> str:
        return "flow_id = :flow_id" if self.flow else "solution_id = :solution_id"

    @property
    def flows(self) -> str:
        return "f.solution_id = :solution_id" + (" AND f.id = :flow_id" if self.flow else "")

    @property
    def can_skip(self) -> bool:
        return self.status in ("", "ended", *ENDED) and not self.parent and bool(self.unindexed)

    @property
    def unindexed(self) -> list[str]:
        """The conditions that no index serves, on a run or a span `r`."""
        versions = f"SELECT id FROM flow_versions WHERE {self.owner}"
        conditions = {
            f"r.version_id IN ({versions} AND number = :version)": self.version,
            f"r.version_id IN ({versions} AND number IS NULL)": self.test == "true",
            f"r.version_id NOT IN ({versions} AND number IS NULL)": self.test == "false",
            "r.trigger = :trigger": self.trigger,
            "r.status = 'success'": self.status == "success",
        }
        return [condition for condition, given in conditions.items() if given]


def _ends(shape: Shape) -> list[str]:
    """Queries for the oldest and the newest id within the bounds."""
    column = "flow_id" if shape.flow else "solution_id"
    return [
        f"SELECT id FROM runs WHERE {_BOUNDS} AND {newest_of(column, f':{column}', 1, order)}"
        for order in ("ASC", "DESC")
    ]


def _candidates(shape: Shape) -> str:
    bounds, newest = _BOUNDS, "ORDER BY id DESC LIMIT :chunk"
    runs = f"SELECT id FROM runs WHERE {bounds} AND"
    in_solution = newest_of("solution_id", ":solution_id", ":chunk")
    if shape.text == "short_id":
        first, last = (f"('x' || left(({end})::text, 6))::bit(24)::int" for end in _ends(shape))
        keys = f"SELECT substr(int4send(n), 2) || :short_id FROM generate_series({first}, {last}) n"
        hits = f"SELECT id FROM runs WHERE {DATED_SHORT_ID} = ANY(ARRAY({keys})) OFFSET 0"
        return f"SELECT id FROM ({hits}) hits WHERE {bounds} {newest}"
    if shape.parent:
        return f"{runs} {newest_of('parent_id', ':parent', ':chunk')}"
    if shape.status == "needs_attention":
        return f"{runs} unresolved > 0 AND {in_solution}"
    if shape.status in ("", "ended", "success"):
        return f"{runs} {newest_of('flow_id', ':flow_id', ':chunk') if shape.flow else in_solution}"
    if shape.status == "running":
        return f"""SELECT id FROM ({LEASED}) leased
        WHERE flow_id IN (SELECT id FROM flows f WHERE {shape.flows}) AND {bounds} {newest}"""
    ended = f"{runs} status = '{shape.status}' AND"
    source = ended if shape.status in ENDED else f"SELECT id FROM open_runs WHERE {bounds} AND"
    each = f"{source} {newest_of('flow_id', 'f.id', ':chunk')}"
    return f"SELECT c.id FROM flows f, LATERAL ({each}) c WHERE {shape.flows} {newest}"


_HAS_STATUS = {
    "": "true",
    "open": "r.status IS NULL",
    "ended": "r.status IS NOT NULL",
    "needs_attention": "r.unresolved > 0",
    **{status: f"r.status = '{status}'" for status in ENDED},
    **{status: f"r.status IS NULL AND {STATUS} = '{status}'" for status in OPEN},
}
_RUNS = "runs r LEFT JOIN open_runs o USING (id)"
_IN_SHORT_ID = "substr(uuid_send(id), 13) = :short_id"
_IN_TITLE_OR_ERROR = "(title ~ :in_title OR run_error_text(error) ~ :in_json) IS TRUE"
_IN_PAYLOAD = "convert_from(payload, 'UTF8') ~ :in_json"
_HAS_TEXT_IN: dict[TextTarget, str] = {
    "": "true",
    "any": f"({_IN_SHORT_ID} OR {_IN_TITLE_OR_ERROR} OR {_IN_PAYLOAD})",
    # A run that holds the text in several targets is found in the first of them only.
    "short_id": _IN_SHORT_ID,
    "title_or_error": f"{_IN_TITLE_OR_ERROR} AND NOT {_IN_SHORT_ID}",
    "payload": f"CASE WHEN {_IN_PAYLOAD} THEN NOT ({_IN_SHORT_ID} OR {_IN_TITLE_OR_ERROR}) END",
}


def _filters(shape: Shape, owner: str = "") -> str:
    """Every filter but the text, on a run `r` and its open run `o`."""
    parent = ["r.parent_id = :parent"] if shape.parent else []
    owned = f"r.{owner or shape.owner}"
    return " AND ".join([owned, _BOUNDS, *shape.unindexed, *parent, _HAS_STATUS[shape.status]])


def _matching(shape: Shape, ids: str) -> str:
    """A query for the runs that match, among the ids in a table."""
    return f"""SELECT given.id::text FROM {ids} given, LATERAL (
        SELECT FROM {_RUNS} WHERE r.id = given.id
        AND CASE WHEN {_filters(shape)} THEN {_HAS_TEXT_IN[shape.text]} END OFFSET 0) r
    ORDER BY given.id DESC"""


@cache
def candidates(shape: Shape) -> Sql:
    return Sql(_candidates(shape))


@cache
def _scan(shape: Shape) -> Sql:
    size = "0"
    if shape.text in ("any", "payload"):
        size = "CASE WHEN admitted THEN octet_length(payload) ELSE 0 END"
    return Sql(f"""
    WITH chunk AS MATERIALIZED ({_candidates(shape)}), tried AS (
        SELECT *, sum({size}) OVER (ORDER BY id DESC ROWS UNBOUNDED PRECEDING) - {size} AS spent
        FROM chunk, LATERAL (
            SELECT {_filters(shape)} AS admitted, r.payload, r.title, r.error
            FROM {_RUNS} WHERE r.id = chunk.id OFFSET 0) r
    )
    SELECT array_agg(id::text ORDER BY id DESC)
               FILTER (WHERE CASE WHEN admitted THEN {_HAS_TEXT_IN[shape.text]} END) AS ids,
           min(id::text COLLATE "C") AS reached,
           count(*) < (SELECT count(*) FROM chunk) OR count(*) = :chunk AS more
    FROM tried WHERE spent < {_CHUNK_BYTES}""")


async def next_chunk(on: Executor, shape: Shape, values: dict[str, Any]) -> Chunk:
    return Chunk(*(await _scan(shape).using(on, values))[0])


@cache
def indexed(shape: Shape) -> Sql:
    """Count the runs that have the terms, up to `:most`. If there are fewer, list the matches.

    The stretch of time is a condition of its own, or the index reads the terms' runs of all time.
    """
    return Sql(f"""
    WITH hits AS MATERIALIZED (
        SELECT id FROM runs WHERE ({HAS_TEXT}) AND {SEARCH_TERMS} @@ :stretch::text::tsquery
            AND {SEARCH_TERMS} @@ :terms::text::tsquery LIMIT :most)
    SELECT count(*), CASE WHEN count(*) < :most THEN ARRAY({_matching(shape, "hits")}) END
    FROM hits""")


@cache
def among(shape: Shape) -> Sql:
    return Sql(_matching(shape, "(SELECT unnest(:ids::uuid[]) AS id)"))


@cache
def total(shape: Shape) -> Sql:
    """Count the runs that match a shape with no text."""
    if shape.status in ("open", *OPEN):
        ids = f"(SELECT o.id FROM open_runs o JOIN flows f ON f.id = flow_id WHERE {shape.flows})"
        return Sql(f"SELECT count(*) FROM ({_matching(shape, ids)}) matching")
    # It names no Solution, so that the index of a flow's runs is often enough.
    each = f"SELECT count(*) FROM runs r WHERE {_filters(shape, 'flow_id = f.id')}"
    return Sql(f"SELECT coalesce(sum(({each})), 0)::bigint FROM flows f WHERE {shape.flows}")


@cache
def id_range(shape: Shape) -> Sql:
    oldest, newest = _ends(shape)
    return Sql(f"SELECT ({oldest}), ({newest})")


@cache
def skip_ahead(shape: Shape) -> Sql:
    """Find the greatest id that could match. Every run is open, uncounted or in a span."""
    conditions = [*shape.unindexed, _HAS_STATUS[shape.status]]
    return Sql(f"""
    SELECT greatest(
        (SELECT last_id FROM run_spans r
         WHERE {shape.owner} AND hour <= :hour AND first_id < :before AND {" AND ".join(conditions)}
         ORDER BY hour DESC, last_id DESC LIMIT 1),
        (SELECT id FROM uncounted_runs WHERE id < :before ORDER BY id DESC LIMIT 1),
        (SELECT o.id FROM flows f, LATERAL (
            SELECT id FROM open_runs WHERE id < :before AND {newest_of("flow_id", "f.id", 1)}
         ) o WHERE {shape.flows} ORDER BY o.id DESC LIMIT 1))""")
