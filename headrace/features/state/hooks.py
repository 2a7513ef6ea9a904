"""Deletes Dedupe keys that have expired."""

from headrace.base.database import Sql
from headrace.engine.runs.engine import Engine, periodic

_DELETE_EXPIRED = Sql("""
DELETE FROM dedupe_keys WHERE digest = ANY(ARRAY(
    SELECT digest FROM dedupe_keys WHERE expires_at <= clock_now()
    LIMIT 5000 FOR UPDATE SKIP LOCKED
)) RETURNING true
""")


@periodic(every=60)
async def delete_expired_dedupe_keys(engine: Engine) -> None:
    while await _DELETE_EXPIRED.all(engine.platform.db.pool):
        pass
