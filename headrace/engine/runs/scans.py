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
            SELECT id FROM open_runs WHERE flow_id = f.id AND id < :before ORDER BY id DESC LIMIT 1
         ) o WHERE {shape.flows} ORDER BY o.id DESC LIMIT 1))""")
