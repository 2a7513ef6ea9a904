"""Forgets end users' sign-ins and links that have expired."""

from headrace.engine.runs.engine import Engine
from headrace.engine.runs.periodic import periodic
from headrace.features.identities import sign_ins


@periodic(every=3600)
async def forget_expired_sign_ins(engine: Engine) -> None:
    await sign_ins.sweep(engine.platform.db.pool)
