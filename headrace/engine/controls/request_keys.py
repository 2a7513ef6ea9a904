"""Idempotency keys for actions on existing runs, so that a repeated request acts once."""

from headrace.base.database import Executor, Sql
from headrace.base.names import digest, new_id
from headrace.tenants.scope import Scope

_KEY_EXISTS = Sql("SELECT FROM idempotency_keys WHERE digest = :digest")
_UPSERT_KEY = Sql("""
INSERT INTO idempotency_keys (digest, fingerprint, run_id) VALUES (:digest, '', :run_id)
ON CONFLICT (digest) DO UPDATE SET digest = excluded.digest
RETURNING run_id
""")
_INSERT_KEY = Sql("""
INSERT INTO idempotency_keys (digest, fingerprint, run_id) VALUES (:digest, '', :run_id)
ON CONFLICT (digest) DO NOTHING RETURNING run_id
""")


async def has_retried(on: Executor, run_id: str, key: str) -> bool:
    return await _KEY_EXISTS.first(on, digest=digest(f"{run_id}/retry/{key}")) is not None


async def record_retry(on: Executor, run_id: str, key: str) -> bool:
    """Record the key in the Retry's transaction. Return False if it has already retried this
    run."""
    return (
        await _INSERT_KEY.first(on, digest=digest(f"{run_id}/retry/{key}"), run_id=run_id)
        is not None
    )


async def first_sent(scope: Scope, key: str) -> str:
    """Return an id that sorts after those of the runs that existed when the key was first sent."""
    stored = digest(f"{scope.solution.id}/bulk/{key}")
    return str((await _UPSERT_KEY.all(scope.db, digest=stored, run_id=new_id()))[0][0])
