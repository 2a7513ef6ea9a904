"""A run's commits. Each is one statement, one round trip, and checks that the run is ours.

A statement is put together from a head, which finds or makes the run and yields `run`, and
from the parts whose values are present.
"""

from functools import cache
from typing import Any, Literal, TypeAlias

from headrace.tenants.database import Executor, Row, Sql

Head: TypeAlias = Literal["create", "create_ended", "keep", "release", "end", "amend"]

LEASE_SECONDS = 10

_CREATE = """run AS (
    INSERT INTO runs (id, solution_id, flow_id, version_id, trigger, queued_at, context, payload,
                      response {columns})
    SELECT :id, solution_id, id, :version_id, :trigger, :queued_at, :context, :payload,
           :response {values}
    FROM flows WHERE id = :flow_id AND stamp = coalesce(:stamp, stamp)
    RETURNING id, false AS cancel)"""
_OURS = "id = :id AND lease = :lease"
_RESPONDED = """responded AS (
    UPDATE runs SET response = :response FROM run WHERE runs.id = run.id)"""
_TO_COUNT = "to_count AS (INSERT INTO uncounted_runs SELECT id FROM run)"

_HEADS: dict[Head, str] = {
    "create": _CREATE.format(columns="", values="")
    + """, opened AS (
    INSERT INTO open_runs (id, tenant_id, flow_id, priority, state, due_at, lease, started_at,
                           progress)
    SELECT id, :tenant_id, :flow_id, :priority, :state, :due_at, :lease, :started_at, :progress
    FROM run)""",
    "create_ended": _CREATE.format(
        columns=", started_at, ended_at, status, error, progress",
        values=", :started_at, :ended_at, :status, :error, :progress",
    ),
    "keep": f"""run AS (
    UPDATE open_runs SET progress = :progress, crashes = 0 WHERE {_OURS} RETURNING id, cancel)""",
    "release": f"""run AS (
    UPDATE open_runs SET progress = :progress, crashes = 0, state = :state,
                         due_at = CASE WHEN cancel THEN clock_now() ELSE :due_at END
    WHERE {_OURS} RETURNING id, cancel)""",
    "end": f"""run AS (DELETE FROM open_runs WHERE {_OURS} RETURNING id, cancel), ended AS (
    UPDATE runs SET started_at = :started_at, ended_at = :ended_at, status = :status,
                    error = :error, progress = :progress, unresolved = :unresolved,
                    response = coalesce(response, :response)
    FROM run WHERE runs.id = run.id)""",
    # An answer to a write that arrives after the run has ended.
    "amend": """run AS (
    UPDATE runs SET progress = :progress, unresolved = :unresolved
    WHERE id = :id AND attempt = :attempt AND status IS NOT NULL RETURNING id, false AS cancel)""",
}
_PARTS = {
    "entries": """piece AS (
    INSERT INTO trail (run_id, number, has_top, has_failure, entries)
    SELECT id, :piece, :has_top, :has_failure, :entries FROM run)""",
    "values": """large AS (
    INSERT INTO large_values (run_id, number, value)
    SELECT id, number, value
    FROM run, unnest(:numbers::int[], :values::bytea[]) AS given (number, value))""",
    "key": """keyed AS (
    INSERT INTO idempotency_keys (digest, fingerprint, run_id)
    SELECT :key, :fingerprint, id FROM run)""",
}


@cache
def _statement(head: Head, responded: bool, *parts: str) -> Sql:
    clauses = [_HEADS[head], *map(_PARTS.__getitem__, parts)]
    if head in ("create_ended", "end", "amend"):
        clauses.append(_TO_COUNT)
    if responded and head in ("keep", "release"):
        clauses.append(_RESPONDED)
    return Sql(f"WITH {', '.join(clauses)} SELECT cancel FROM run")


async def commit(on: Executor, head: Head, values: dict[str, Any]) -> Row | None:
    """None if nothing was written: the lease is lost, or the flow's stamp has moved on."""
    parts = filter(values.__contains__, _PARTS)
    rows = await _statement(head, values["response"] is not None, *parts).using(on, values)
    return rows[0] if rows else None
