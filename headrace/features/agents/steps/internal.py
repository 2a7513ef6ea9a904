"""The steps that an Agent is compiled to, besides ordinary ones. No flow can use them."""

from headrace.base.data import Json
from headrace.base.errors import Refusal
from headrace.base.names import suggest
from headrace.engine.sdk import Config, Result, StepContext, step
from headrace.features.ai import fields

_HIDDEN = {"group": "Flows, agents and bots", "hidden": True}


class Turn(Config):
    connection: fields.AiConnection


class Call(Config):
    tools: list[str]


@step(
    **_HIDDEN,
    icon="sparkles",
    outlets=("tools", "answer", "done"),
    timeout_ms=fields.TIMEOUT_MS,
    has_budget=True,
)
async def agent_turn(config: Turn, run: StepContext) -> Result:
    """Ask the model what to do next."""
    from headrace.features.agents.turns import run_turn

    return await run_turn(run, config.connection)


@step(**_HIDDEN, icon="split", outlets=lambda raw: [*raw.get("tools", ()), "refused"], commits=True)
async def agent_call(config: Call, run: StepContext) -> Result:
    """Choose the tool. This step commits, so the model's answer is stored before any tool runs."""
    from headrace.features.agents.tools import input_for
    from headrace.features.agents.turns import definition_of

    call = run.task.visible()["calls"]["item"]
    tools = {tool.name: tool for tool in definition_of(run).uses()}
    if (tool := tools.get(name := call["name"])) is None:
        return Result(
            {"refusal": f"There is no tool {name[:80]!r}.{suggest(name, tools)}"}, "refused"
        )
    try:
        return Result({"tool": name, "input": input_for(tool, call["arguments"])}, tool.step)
    except Refusal as refusal:
        return Result({"refusal": refusal.message}, "refused")


@step(**_HIDDEN, icon="corner-up-left")
def agent_result(config: Config, run: StepContext) -> Json:
    """Format the tool's result for the model."""
    from headrace.features.agents.tools import result_of
    from headrace.features.agents.turns import definition_of

    outputs = run.task.visible()
    if refusal := outputs["call"].get("refusal"):
        return {"text": refusal, "failed": True}
    tool = next(tool for tool in definition_of(run).uses() if tool.name == outputs["call"]["tool"])
    text, failed = result_of(tool, outputs[tool.step])
    return {"text": text, "failed": failed}
