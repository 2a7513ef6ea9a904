"""One turn of an Agent: sends the conversation so far, rebuilt from the journal, to the model."""

from collections.abc import Iterator

import msgspec

from headrace.base import data
from headrace.base.data import Json
from headrace.engine.declarations.outcomes import Result, StepError
from headrace.engine.runs.context import StepContext
from headrace.features.agents.definition import Definition
from headrace.features.agents.tools import describe
from headrace.features.ai.connection import Ai
from headrace.features.ai.messages import Message, ModelRequest, ToolCall
from headrace.features.ai.model_calls import call_from_step
from headrace.features.usage import limits

MAX_CALLS = 100
"""In one turn."""


def definition_of(run: StepContext) -> Definition:
    document = run.shared.writer.version.graph.document
    return Definition.model_validate(Definition.saved_in(document))


def _conversation(payload: Json, turns: list[Json]) -> Iterator[Message]:
    yield Message("user", data.to_text(payload))
    for turn in turns:
        reply = turn["model"]
        calls = [ToolCall(**call) for call in reply["calls"]]
        yield Message("assistant", reply["text"], calls, thoughts=reply.get("thoughts"))
        for call, result in zip(calls, turn["results"], strict=True):
            yield Message("tool", result["text"], call_id=call.id, failed=result["failed"])
        if "correction" in reply:
            yield Message("user", reply["correction"])


async def run_turn(run: StepContext, connection: str) -> Result:
    agent, loop, pool = definition_of(run), run.task.frame.loop, run.platform.db.pool
    payload = run.task.visible()["trigger"]
    if payload is None or not data.to_text(payload).strip():
        raise StepError("invalid_input", "The Agent's input is empty.")
    turns = loop.output()["results"] if loop else []
    is_last = len(turns) + 1 >= agent.max_turns
    request = ModelRequest(
        list(_conversation(payload, turns)),
        agent.model,
        agent.instructions,
        [await describe(run, tool) for tool in agent.tools()],
        agent.answer_schema,
        agent.max_tokens,
        agent.temperature,
    )
    await limits.open_account(pool, run.shared.run_id, agent.max_spend)
    try:
        reply = await call_from_step(run, await run.connection(Ai, connection), request)
    except StepError as fault:
        if fault.code != "ai_invalid_answer":
            raise
        if is_last:
            fault.retry = False
            raise
        correction = f"{fault.message} Answer again, with the JSON alone."
        return Result(fault.output | {"calls": [], "finished": False, "correction": correction})
    calls = [msgspec.structs.asdict(call) for call in reply.message.calls]
    output = reply.output() | {"calls": calls, "finished": not calls}
    if not calls:
        spent = await limits.spent_by(pool, run.shared.run_id)
        return Result(output | {"usage_so_far": spent}, "answer")
    if is_last:
        message = f"The Agent had no answer within its limit of {agent.max_turns} turn(s)."
        raise StepError("agent_turn_limit", message, output)
    if len(calls) > MAX_CALLS:
        message = f"The model asked for {len(calls)} tool calls at once; the limit is {MAX_CALLS}."
        raise StepError("agent_call_limit", message, output)
    thoughts = reply.message.thoughts
    return Result(output | ({"thoughts": thoughts} if thoughts else {}), "tools")
