"""Forgets end users' sign-ins and links that have expired."""

from headrace.engine.duties import duty
from headrace.engine.identities import sign_ins
from headrace.engine.runtime import Engine


@duty(every=3600)
async def forget_expired_sign_ins(engine: Engine) -> None:
    await sign_ins.sweep(engine.platform.db.pool)
