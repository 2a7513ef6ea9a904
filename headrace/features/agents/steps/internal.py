"""The steps that an Agent is compiled to, besides ordinary ones. No flow can use them."""

from headrace.base.data import Json
from headrace.base.errors import Refusal
from headrace.base.names import suggest
from headrace.engine.declarations.fields import Config
from headrace.engine.declarations.outcomes import Result
from headrace.engine.declarations.registry import step
from headrace.engine.runs.context import StepContext
from headrace.features.ai import fields

_PART = {"group": "Flows, agents and bots", "hidden": True}


class Turn(Config):
    connection: fields.AiConnection


class Call(Config):
    tools: list[str]


@step(
    **_PART,
    icon="sparkles",
    outlets=("tools", "answer", "done"),
    timeout_ms=fields.TIMEOUT_MS,
    has_budget=True,
)
async def agent_turn(config: Turn, run: StepContext) -> Result:
    """Ask the model what to do next."""
    from headrace.features.agents.turns import run_turn

    return await run_turn(run, config.connection)


@step(**_PART, icon="split", outlets=lambda raw: [*raw.get("tools", ()), "refused"], commits=True)
async def agent_call(config: Call, run: StepContext) -> Result:
    """Pick the tool. It commits, so the model's answer is stored before any tool is used."""
    from headrace.features.agents.tools import input_for
    from headrace.features.agents.turns import definition_of

    call = run.task.visible()["calls"]["item"]
    uses = {use.name: use for use in definition_of(run).uses()}
    if (use := uses.get(name := call["name"])) is None:
        return Result(
            {"refusal": f"There is no tool {name[:80]!r}.{suggest(name, uses)}"}, "refused"
        )
    try:
        return Result({"tool": name, "input": input_for(use, call["arguments"])}, use.step)
    except Refusal as refusal:
        return Result({"refusal": refusal.message}, "refused")


@step(**_PART, icon="corner-up-left")
def agent_result(config: Config, run: StepContext) -> Json:
    """Word the tool's result for the model."""
    from headrace.features.agents.tools import result_of
    from headrace.features.agents.turns import definition_of

    seen = run.task.visible()
    if refusal := seen["call"].get("refusal"):
        return {"text": refusal, "failed": True}
    use = next(use for use in definition_of(run).uses() if use.name == seen["call"]["tool"])
    text, failed = result_of(use, seen[use.step])
    return {"text": text, "failed": failed}
