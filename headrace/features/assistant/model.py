"""The Builder's access to a model: chooses the Connection, and retries when the server is busy."""

import asyncio

from sqlmodel import col

from headrace.base.errors import Conflict, Invalid
from headrace.base.scrubbing import Scrubber
from headrace.engine.declarations.outcomes import StepError
from headrace.features.ai.connection import Ai
from headrace.features.ai.fields import TIMEOUT_MS
from headrace.features.ai.messages import ModelRequest, Reply
from headrace.features.ai.model_calls import call_model, model_for
from headrace.features.usage.metering import BUILDER
from headrace.tenants.connections.kinds import OpenConnection
from headrace.tenants.connections.rate_limit import reserve_call
from headrace.tenants.connections.store import open_connection
from headrace.tenants.connections.tables import Connection
from headrace.tenants.scope import Scope

_MAX_ATTEMPTS = 3
_MAX_WAIT_SECONDS = 30
"""Kept short, because a person is waiting."""


async def ai_connections(scope: Scope) -> list[OpenConnection[Ai]]:
    """List the AI Connections, those with a default model first."""
    query = scope.select(Connection).where(Connection.type == Ai.kind)
    async with scope.transaction() as tx:
        rows = list(await tx.orm.exec(query.order_by(col(Connection.slug))))
    opened = [open_connection(scope, row, Scrubber()) for row in rows]
    return sorted(opened, key=lambda each: not each.settings.model)


async def choose(scope: Scope, slug: str | None, model: str | None) -> OpenConnection[Ai]:
    if not (found := await ai_connections(scope)):
        message = "This Solution has no AI Connection. An admin can add one under Connections."
        raise Conflict(message, "no_ai_connection")
    connection = next((each for each in found if slug in (None, each.slug)), None)
    if connection is None:
        raise Invalid(f"This Solution has no AI Connection {slug!r}.", "no_ai_connection")
    try:
        model_for(connection, model)
    except StepError as fault:
        raise Invalid(fault.message, fault.code) from None
    return connection


async def _wait_for_rate_limit(connection: OpenConnection[Ai]) -> None:
    limit, waited = connection.settings.rate_limit, False
    while limit and (due := await reserve_call(connection, limit, waited)):
        wait, waited = due - connection.scope.platform.clock.now(), True
        if wait > _MAX_WAIT_SECONDS:
            message = (
                f"The Connection '{connection.slug}' is at its rate limit for {wait:.0f} s more."
            )
            raise StepError("rate_limited", message)
        await asyncio.sleep(wait)


async def call_with_retries(connection: OpenConnection[Ai], request: ModelRequest) -> Reply:
    """Raises StepError once retrying is useless or would take too long."""
    attempts = 0
    while True:
        await _wait_for_rate_limit(connection)
        try:
            async with asyncio.timeout(TIMEOUT_MS / 1000):
                return await call_model(connection, request, BUILDER)
        except TimeoutError:
            message = f"The model gave no answer within {TIMEOUT_MS // 1000} s."
            raise StepError("timeout", message) from None
        except StepError as fault:
            attempts += 1
            wait = fault.retry_after or attempts
            if not fault.retry or attempts == _MAX_ATTEMPTS or wait > _MAX_WAIT_SECONDS:
                raise
            await asyncio.sleep(wait)
