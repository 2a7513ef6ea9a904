"""The Run Agent step, and the hidden steps that an Agent is compiled to."""

from functools import partial
from typing import Annotated

from pydantic import Field

from headrace.engine.sdk import (
    RETRY_FIELDS,
    TIME_FIELDS,
    Changes,
    Config,
    Hint,
    Json,
    Refusal,
    Result,
    Seconds,
    StepContext,
    StepError,
    Wait,
    step,
    suggest,
)
from headrace.engine.steps.subflow import await_child, cancel_child, result_of
from headrace.features.ai import fields


class RunAgent(Config):
    agent: Annotated[str, Hint(fixed=True, names="agent")]
    """A published Agent of this Solution."""
    input: Json
    """Its task. An object or a list reaches the model as JSON."""
    deadline: Annotated[Seconds, Field(gt=0)] | None = None
    """After this long the Agent is cancelled and the step fails."""


class Output(fields.ModelOutput):
    run_id: str


@step(
    title="Run Agent",
    group="Flows, agents and bots",
    keywords="ai llm assistant tools",
    icon="brain-circuit",
    output=Output,
    example={"agent": "support", "input": "{{ $.trigger.question }}"},
    commits=True,
    starts_child=True,
    abandon=cancel_child,
    policy=(*RETRY_FIELDS, *TIME_FIELDS),
)
async def run_agent(config: RunAgent, run: StepContext) -> Result | Wait:
    """Give an Agent a task, and wait for its answer. Another try carries the same run on."""
    from headrace.features.agents.running import start_child
    from headrace.features.usage.limits import spent_by

    start = partial(start_child, run, config.agent, config.input)
    child = await await_child(run, start, config.agent, config.deadline)
    if isinstance(child, Wait):
        return child
    about = {"usage": await spent_by(run.tx, child.id), "run_id": child.id}
    output = {"text": "", "data": None} | (child.output or {}) | about
    if child.status == "error":
        final = child.code.startswith(("agent_", "ai_"))
        code = child.code if final else "agent_failed"
        raise StepError(code, f"The Agent failed. {child.cause}", output, retry=not final)
    return result_of(run, child, output)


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
    from headrace.features.agents.turns import definition_of, input_for

    call = run.task.visible()["calls"]["item"]
    tools = {tool.name: tool for tool in definition_of(run).tools()}
    if (tool := tools.get(name := call["name"])) is None:
        return Result(
            {"refusal": f"There is no tool {name[:80]!r}.{suggest(name, tools)}"}, "refused"
        )
    try:
        return Result({"tool": name, "input": input_for(tool, call["arguments"])}, tool.step)
    except Refusal as refusal:
        return Result({"refusal": refusal.message}, "refused")


@step(**_HIDDEN, icon="corner-up-left")
def agent_result(config: Config, run: StepContext) -> Result:
    """Format the tool's result for the model. A tool that failed marks the run as a warning."""
    from headrace.features.agents.turns import definition_of, result_of

    outputs = run.task.visible()
    if refusal := outputs["call"].get("refusal"):
        return Result({"text": refusal, "failed": True})
    tool = next(tool for tool in definition_of(run).tools() if tool.name == outputs["call"]["tool"])
    text, failed = result_of(tool, outputs[tool.step])
    return Result(
        {"text": text, "failed": failed}, changes=Changes(mark="warning") if failed else None
    )
