"""A Connection's rate limit: a sliding window that all workers share."""

from typing import Any

from headrace.base.database import Sql
from headrace.base.times import parse_duration
from headrace.tenants.connections.kinds import OpenConnection, RateLimit

_MARGIN = 0.02
"""Seconds added to the period: calls do not all take equally long to arrive."""

# Callers that must wait get times one call apart, so that they do not all retry at once.
_TAKE = Sql("""
WITH next AS (SELECT id, turns % :calls AS place FROM connections WHERE id = :id FOR NO KEY UPDATE),
taken AS (
    INSERT INTO connection_turns AS t (connection_id, place, free_at)
    SELECT id, place, clock_now() + make_interval(secs => :per) FROM next
    ON CONFLICT (connection_id, place) DO UPDATE SET free_at = excluded.free_at
    WHERE t.free_at <= clock_now() RETURNING place),
outcome AS (SELECT count(*) AS took FROM taken)
UPDATE connections SET turns = turns + took, queue_ends_at = CASE
    WHEN took = 0 AND :queues
    THEN greatest(queue_ends_at, clock_now()) + make_interval(secs => :gap)
    ELSE queue_ends_at END
FROM outcome WHERE id = :id
RETURNING took, queue_ends_at, (
    SELECT free_at FROM connection_turns t, next WHERE connection_id = :id AND t.place = next.place
) AS free_at
""")


async def reserve_call(
    connection: OpenConnection[Any], limit: RateLimit, has_waited: bool
) -> float | None:
    """Count a call and return None if it may be made now; otherwise return when to ask again."""
    platform, per = connection.scope.platform, parse_duration(limit.per) + _MARGIN
    gap = per / limit.calls
    values = {"calls": limit.calls, "per": per, "gap": gap, "queues": not has_waited}
    rows = await _TAKE.all(platform.db.pool, id=connection.id, **values)
    if not rows or rows[0]["took"]:
        return None
    queued = 0 if has_waited else rows[0]["queue_ends_at"] - gap
    return float(max(rows[0]["free_at"] or 0, queued, platform.clock.now() + 0.005))
