from functools import partial
from typing import Annotated

from pydantic import Field

from headrace.base.data import Json
from headrace.engine.sdk import (
    RETRY_FIELDS,
    TIME_FIELDS,
    Config,
    Hint,
    Result,
    Seconds,
    StepContext,
    StepError,
    Wait,
    step,
)
from headrace.engine.steps.subflow import await_child, cancel_child, result_of
from headrace.features.ai.fields import Answered


class RunAgent(Config):
    agent: Annotated[str, Hint(fixed=True, names="agent")]
    """A published Agent of this Solution."""
    input: Json
    """Its task. An object or a list reaches the model as JSON."""
    deadline: Annotated[Seconds, Field(gt=0)] | None = None
    """After this long the Agent is cancelled and the step fails."""


class Output(Answered):
    run_id: str


@step(
    title="Run Agent",
    group="Flows, agents and bots",
    also="ai llm assistant tools",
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
