"""Forgets end users' sign-ins and links that have expired."""

from headrace.base.database import Sql
from headrace.engine.runs.engine import Engine, periodic

_DELETE_EXPIRED = Sql("""
WITH links AS (DELETE FROM identity_links WHERE expires_at < clock_now())
DELETE FROM identity_sign_ins WHERE expires_at < clock_now()
""")


@periodic(every=3600)
async def forget_expired_sign_ins(engine: Engine) -> None:
    await _DELETE_EXPIRED.all(engine.platform.db.pool)
