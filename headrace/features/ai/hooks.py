"""Finds the steps that would be left without a model by a change to an AI Connection."""

from collections.abc import AsyncIterator

from headrace.base import data
from headrace.engine.flows.breaks import Break, Change, on_save
from headrace.features.ai.connection import Ai
from headrace.tenants.connections.tables import Connection


@on_save(Connection)
async def check_default_model(change: Change[Connection]) -> AsyncIterator[Break]:
    if change.new.type == Ai.kind and not data.decode(change.new.settings).get("model"):
        async for use in change.uses():
            if use.box.type == "ai_generate" and not use.box.config.get("model"):
                yield use.broken("It names no model, and there would be no default model.")
