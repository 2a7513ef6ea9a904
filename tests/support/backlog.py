"""Makes a long queue quickly, by copying a run that was queued through the API."""

_COPY = """
WITH made AS MATERIALIZED (
    SELECT (left(replace($1::uuid::text, '-', ''), 20) || lpad(to_hex(n), 12, '0'))::uuid AS id, n
    FROM generate_series($2::int, $3::int) AS n
), history AS (
    INSERT INTO runs (id, solution_id, flow_id, version_id, queued_at, trigger, context, payload)
    SELECT made.id, solution_id, flow_id, version_id, queued_at, trigger, context, payload
    FROM made, runs WHERE runs.id = $1 AND $4
)
INSERT INTO open_runs (id, tenant_id, flow_id, priority, state, gated, key, due_at)
SELECT made.id, tenant_id, flow_id, priority, {state}, gated, {key}, {due}
FROM made, open_runs o WHERE o.id = $1
"""


def copy_run(site, run_id, first, last, runnable=True, state="state", key="key", due="due_at"):
    """`state`, `key` and `due` are SQL, which may read the copy's number as `n`. Copies that are
    not `runnable` are only in the queue, and must never be claimed."""
    site.sql(_COPY.format(state=state, key=key, due=due), run_id, first, last, runnable)
