"""The statements that lists of runs search with, put together for the filters that are given."""

from functools import cache
from typing import NamedTuple

from headrace.engine.outcomes import ENDED
from headrace.engine.runs.reading import STATUS
from headrace.engine.runs.store import LEASE_SECONDS
from headrace.tenants.database import Sql

LEASED = f"""SELECT id, flow_id FROM open_runs WHERE state = 'running'
AND due_at <= clock_now() + interval '{2 * LEASE_SECONDS} s' OFFSET 0"""
"""The runs that are running. They are few, and the index of due times has them first."""
_CHUNK_BYTES = 1024 * 1024


def newest_of(column: str, owner: str, limit: int | str, order: str = "DESC") -> str:
    """Ends a WHERE clause so that only the index on `(column, id)` can serve it.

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


def _candidates(shape: Shape) -> str:
    bounds, newest = "id < :before AND id >= :floor", "ORDER BY id DESC LIMIT :chunk"
    runs = f"SELECT id FROM runs WHERE {bounds} AND"
    in_solution = newest_of("solution_id", ":solution_id", ":chunk")
    if shape.parent:
        return f"{runs} {newest_of('parent_id', ':parent', ':chunk')}"
    if shape.status == "needs_attention":
        return f"{runs} unresolved > 0 AND {in_solution}"
    if shape.status in ("", "success"):
        return f"{runs} {newest_of('flow_id', ':flow_id', ':chunk') if shape.flow else in_solution}"
    if shape.status == "running":
        return f"""SELECT id FROM ({LEASED}) leased
        WHERE flow_id IN (SELECT id FROM flows f WHERE {shape.flows}) AND {bounds} {newest}"""
    ended = f"{runs} status = '{shape.status}' AND"
    source = ended if shape.status in ENDED else f"SELECT id FROM open_runs WHERE {bounds} AND"
    each = f"{source} {newest_of('flow_id', 'f.id', ':chunk')}"
    return f"SELECT c.id FROM flows f, LATERAL ({each}) c WHERE {shape.flows} {newest}"


_IS = {
    "": "true",
    "open": "r.status IS NULL",
    "success": "true",
    "needs_attention": "unresolved > 0",
}


@cache
def scan(shape: Shape) -> Sql:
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
def leap(shape: Shape) -> Sql:
    """The greatest id that could match. A run is open, uncounted or in a span."""
    conditions = shape.kinds + ([f"r.status = '{shape.status}'"] if shape.status else [])
    return Sql(f"""
    SELECT greatest(
        (SELECT last_id FROM run_spans r
         WHERE {shape.owner} AND hour <= :hour AND first_id < :before AND {" AND ".join(conditions)}
         ORDER BY hour DESC, last_id DESC LIMIT 1),
        (SELECT id FROM uncounted_runs WHERE id < :before ORDER BY id DESC LIMIT 1),
        (SELECT o.id FROM flows f, LATERAL (
            SELECT id FROM open_runs WHERE id < :before AND {newest_of("flow_id", "f.id", 1)}
         ) o WHERE {shape.flows} ORDER BY o.id DESC LIMIT 1))""")
