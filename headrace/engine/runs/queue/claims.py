"""The queue's queries: claiming ready runs, renewing their leases, and waking runs that are due."""

import secrets

from headrace.base.database import Executor, Row, Sql
from headrace.base.spool import PIECE
from headrace.engine.runs.store import LEASE_SECONDS

_EXPIRY = f"clock_now() + interval '{LEASE_SECONDS} seconds'"
# Rows are reached by arrays of ids, and the history by a subquery that cannot be flattened. With
# plain joins, the planner reads whole tables whenever its statistics are far from the queue's size.
_LEASE = f"""
UPDATE open_runs o
SET state = 'running', lease = :lease, due_at = {_EXPIRY},
    started_at = coalesce(o.started_at, clock_now())
FROM picked, LATERAL (SELECT * FROM runs WHERE id = picked.id OFFSET 0) r
WHERE o.id = ANY(ARRAY(TABLE picked)) AND o.id = picked.id
RETURNING o.id, o.tenant_id, o.priority, o.position, o.lease, o.crashes, o.cancel, o.started_at,
          o.progress, o.signals, r.title, r.parent_id,
          r.version_id, r.trigger, r.queued_at, r.attempt,
          r.context,
          CASE WHEN o.progress IS NULL AND length(r.payload) <= {PIECE} THEN r.payload
          END AS payload
"""
# Skips through the index from tenant to tenant, so the cost is the same for any queue length.
# Under a quota on runs executing, the room that this statement sees is good only if nobody has
# claimed for the tenant since it began: `won` checks that.
_CLAIM = Sql(f"""
WITH RECURSIVE waiting (tenant_id) AS (
    (SELECT tenant_id FROM open_runs WHERE state = 'ready' ORDER BY tenant_id LIMIT 1)
    UNION ALL
    SELECT (SELECT tenant_id FROM open_runs WHERE state = 'ready' AND tenant_id > w.tenant_id
            ORDER BY tenant_id LIMIT 1)
    FROM waiting w WHERE w.tenant_id IS NOT NULL
), running AS MATERIALIZED (
    SELECT tenant_id, count(*) FROM open_runs
    WHERE state = 'running' AND due_at <= {_EXPIRY} + interval '{LEASE_SECONDS} seconds'
    GROUP BY tenant_id
), offered AS MATERIALIZED (
    SELECT tenant_id, claims, least(free, greatest(1, :room / count(*) OVER ())) AS share
    FROM waiting w LEFT JOIN LATERAL (
        SELECT claims, executing
               - coalesce((SELECT count FROM running WHERE tenant_id = w.tenant_id), 0) AS free
        FROM quotas WHERE tenant_id = w.tenant_id AND executing IS NOT NULL OFFSET 0
    ) quota ON true
    WHERE tenant_id IS NOT NULL AND tenant_id <> ALL(:busy::uuid[]) AND coalesce(free, 1) > 0
    ORDER BY tenant_id <= :last_served, tenant_id LIMIT :room
), won AS (
    UPDATE quotas SET claims = claims + 1 WHERE tenant_id = ANY(ARRAY(
        SELECT q.tenant_id FROM offered o, LATERAL (
            SELECT tenant_id FROM quotas WHERE tenant_id = o.tenant_id AND claims = o.claims
            FOR NO KEY UPDATE SKIP LOCKED
        ) q WHERE o.claims IS NOT NULL))
    RETURNING tenant_id
), turns AS (
    SELECT tenant_id, share FROM offered WHERE claims IS NULL OR tenant_id IN (TABLE won)
), picked AS MATERIALIZED (
    SELECT next.id FROM turns, LATERAL (
        SELECT id FROM open_runs WHERE state = 'ready' AND tenant_id = turns.tenant_id
        ORDER BY priority, position LIMIT turns.share FOR UPDATE SKIP LOCKED
    ) next
) {_LEASE}""")
_CLAIM_ONE = Sql(f"""
WITH picked AS MATERIALIZED (
    SELECT id FROM open_runs WHERE id = :id AND state <> 'running' FOR UPDATE
) {_LEASE}""")
# A run whose lease ran out more than once comes back after a random wait. That separates a run
# which kills its worker from the runs that only happened to be beside it.
_WAKE = Sql("""
WITH due AS MATERIALIZED (
    SELECT id, state = 'running' AS crashed, state = 'running' AND crashes > 0 AS suspect
    FROM open_runs WHERE due_at <= clock_now() ORDER BY due_at LIMIT 1000 FOR UPDATE SKIP LOCKED
), woken AS (
    UPDATE open_runs o
    SET state = CASE WHEN suspect THEN 'waiting'
                     WHEN gated AND NOT crashed AND NOT cancel THEN 'held' ELSE 'ready' END,
        due_at = CASE WHEN suspect THEN clock_now() + random() * crashes * interval '5 s' END,
        crashes = crashes + crashed::int, lease = NULL
    FROM due WHERE o.id = ANY(ARRAY(SELECT id FROM due)) AND o.id = due.id
    RETURNING flow_id, state
)
SELECT clock_now() AS now, (SELECT count(*) FROM woken) AS woken,
       ARRAY(SELECT DISTINCT flow_id FROM woken WHERE state = 'held') AS holding,
       (SELECT min(due_at) FROM open_runs WHERE due_at > clock_now()) AS next_due,
       EXISTS (SELECT FROM open_runs WHERE state = 'ready') AS ready
""")
_RENEW = Sql(f"""
WITH held AS MATERIALIZED (
    SELECT o.* FROM unnest(:ids::uuid[], :leases::bigint[]) AS own (id, lease), LATERAL (
        SELECT id, lease, cancel, signals, state, due_at FROM open_runs WHERE id = own.id OFFSET 0
    ) o WHERE o.lease = own.lease
), ageing AS MATERIALIZED (
    SELECT o.id FROM held, LATERAL (
        SELECT id FROM open_runs
        WHERE id = held.id AND lease = held.lease AND coalesce(state = 'running', false)
        FOR UPDATE SKIP LOCKED
    ) o WHERE held.due_at < {_EXPIRY} - interval '2 seconds'
), renewed AS (
    UPDATE open_runs SET due_at = {_EXPIRY} WHERE id = ANY(ARRAY(TABLE ageing))
)
SELECT id, cancel, signals FROM held WHERE cancel OR signals > 0
""")


def new_lease() -> int:
    return secrets.randbits(63)


async def claim(on: Executor, room: int, busy: list[str], last_served: str) -> list[Row]:
    """Lease up to `room` ready runs: round-robin by tenant, then by priority, then by arrival."""
    rows = await _CLAIM.all(on, room=room, busy=busy, last_served=last_served, lease=new_lease())
    return sorted(rows, key=lambda row: (row["priority"], row["position"]))


async def claim_one(on: Executor, run_id: str) -> Row | None:
    """Lease this run out of turn, unless a worker has it."""
    return await _CLAIM_ONE.first(on, id=run_id, lease=new_lease())


async def wake_due(on: Executor) -> Row:
    return (await _WAKE.all(on))[0]


async def renew(on: Executor, leases: dict[str, int]) -> list[Row]:
    """Extend these leases. Return those of the runs that were cancelled or have signals."""
    return await _RENEW.all(on, ids=list(leases), leases=list(leases.values()))
