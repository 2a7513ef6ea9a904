"""Finds the Agents that a change to their AI Connection would stop."""

from collections.abc import AsyncIterator

from headrace.engine.flows.breaks import Break, Change, on_save
from headrace.features.agents.definition import Definition
from headrace.features.agents.store import model_problems
from headrace.features.ai.connection import Ai
from headrace.tenants.connections.tables import Connection


@on_save(Connection)
async def check_models(change: Change[Connection]) -> AsyncIterator[Break]:
    if change.new.type != Ai.kind:
        return
    async for use in change.uses():
        if use.box.type == "agent_turn":
            agent = Definition.model_validate(Definition.saved_in(use.document))
            for problem in model_problems(agent, change.new):
                yield Break(use.dependent, f"It would not run. {problem.message}")
