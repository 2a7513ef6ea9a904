from typing import Annotated

from pydantic import Field, StrictBool
from typing_extensions import TypedDict

from headrace.base.data import Json
from headrace.engine.context import StepContext
from headrace.engine.declare import step
from headrace.engine.fields import Config, FlowSlug, Seconds
from headrace.engine.outcomes import Changes, Result, StepError, Wait


class Subflow(Config):
    flow: FlowSlug
    """A published flow of this Solution."""
    input: Json = Field(default_factory=dict)
    """The child's payload."""
    wait: StrictBool = True
    """Whether to park until the child has ended."""
    deadline: Annotated[Seconds, Field(gt=0)] | None = None
    """After this long the child is cancelled and the step fails."""


class Output(TypedDict):
    run_id: str
    status: str
    output: Json


class _Memory(TypedDict):
    attempt: int
    deadline: float | None
    revive: bool
    """The child failed or was cancelled before this try, so it is to be carried on."""


async def _cancel_child(run: StepContext) -> None:
    from headrace.engine.runs.children import cancel_child

    await cancel_child(run)


@step(
    group="Flows, agents and bots",
    also="execute call workflow",
    icon="workflow",
    output=Output,
    example={"flow": "send-invoice", "input": {"order": "{{ $.trigger.id }}"}},
    commits=True,
    abandon=_cancel_child,
)
async def subflow(config: Subflow, run: StepContext) -> Output | Result | Wait:
    """Run another flow and give its output. Another try carries the same child run on."""
    from headrace.engine.runs.children import Child

    child, memory = await Child.find(run), run.memory
    if memory is None or memory["attempt"] != run.attempt:
        deadline = config.deadline and run.now() + config.deadline
        revive = child is not None and await child.has_stopped()
        memory = _Memory(attempt=run.attempt, deadline=deadline, revive=revive)
    child = child or await Child.start(run, config.flow, config.input, config.wait)
    stopped = child.status in ("error", "cancelled")
    if config.wait and memory["revive"] and stopped and not child.unresolved:
        await child.revive()
        memory = memory | {"revive": False}
    output = Output(run_id=child.id, status=child.status, output=child.output)
    if not config.wait:
        return output
    if child.in_doubt and (child.status == "error" or (stopped and memory["revive"])):
        message = "The child run needs attention. Resolve it there, then retry this run."
        raise StepError("outcome_unknown", f"{message} {child.cause}", output)
    if not child.open:
        return _conclude(run, output, child.cause)
    if memory["deadline"] and run.now() >= memory["deadline"]:
        await child.cancel()
        message = f"'{config.flow}' had not ended after {config.deadline:g} s, and was cancelled."
        raise StepError("subflow_deadline", message, output | {"status": "cancelled"}, retry=True)
    return Wait(memory["deadline"], await child.listen(), memory)


def _conclude(run: StepContext, output: Output, cause: str) -> Output | Result:
    status, settings = output["status"], run.setting.ledger.version.graph.settings
    if status == "error":
        raise StepError("subflow_failed", f"The child run failed. {cause}", output, retry=True)
    if status == "cancelled" and not settings.continue_after_cancelled:
        return Result(output, changes=Changes(mark="cancelled", end="Its child run was cancelled."))
    return output if status == "success" else Result(output, changes=Changes(mark="warning"))
