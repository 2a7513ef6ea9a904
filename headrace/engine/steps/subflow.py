from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, StrictBool
from typing_extensions import TypedDict

from headrace.base.data import Json
from headrace.engine.context import StepContext
from headrace.engine.declare import step
from headrace.engine.fields import Config, FlowSlug, Seconds
from headrace.engine.outcomes import Changes, Result, StepError, Wait

if TYPE_CHECKING:
    from headrace.engine.runs.children import Child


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


async def cancel_child(run: StepContext) -> None:
    from headrace.engine.runs import children

    await children.cancel_child(run)


@step(
    group="Flows, agents and bots",
    also="execute call workflow",
    icon="workflow",
    output=Output,
    example={"flow": "send-invoice", "input": {"order": "{{ $.trigger.id }}"}},
    commits=True,
    abandon=cancel_child,
)
async def subflow(config: Subflow, run: StepContext) -> Output | Result | Wait:
    """Run another flow and give its output. Another try carries the same child run on."""
    from headrace.engine.runs.children import Child

    start = partial(Child.start, run, config.flow, config.input, config.wait)
    if not config.wait:
        return _output(await Child.find(run) or await start())
    child = await see_through(run, start, config.flow, config.deadline)
    return child if isinstance(child, Wait) else conclude(run, child, _output(child))


def _output(child: "Child") -> Output:
    return Output(run_id=child.id, status=child.status, output=child.output)


async def see_through(
    run: StepContext, start: "Callable[[], Awaitable[Child]]", name: str, seconds: float | None
) -> "Child | Wait":
    """The step's child once it has ended, which it may take `seconds` to do."""
    from headrace.engine.runs.children import Child

    child, memory = await Child.find(run), run.memory
    if memory is None or memory["attempt"] != run.attempt:
        revive = child is not None and await child.needs_reviving()
        memory = _Memory(
            attempt=run.attempt, deadline=seconds and run.now() + seconds, revive=revive
        )
    child = child or await start()
    stopped = child.status in ("error", "cancelled")
    if memory["revive"] and stopped and not child.unresolved:
        await child.revive()
        memory = memory | {"revive": False}
    if child.in_doubt and (child.status == "error" or (stopped and memory["revive"])):
        message = "The child run needs attention. Once its write is answered for, this run goes on."
        raise StepError("outcome_unknown", f"{message} {child.cause}", _output(child))
    if not child.open:
        await child.acknowledge()
        return child
    if memory["deadline"] and run.now() >= memory["deadline"]:
        await child.cancel()
        message = f"'{name}' had not ended after {seconds:g} s, and was cancelled."
        output = _output(child) | {"status": "cancelled"}
        raise StepError("subflow_deadline", message, output, retry=True)
    return Wait(memory["deadline"], await child.listen(), memory)


def conclude(run: StepContext, child: "Child", output: Json) -> Result:
    status, cause = child.status, child.cause
    settings = run.setting.ledger.version.graph.settings
    if status == "error":
        retry = child.code != "not_sent"
        raise StepError("subflow_failed", f"The child run failed. {cause}", output, retry=retry)
    if status == "cancelled" and not settings.continue_after_cancelled:
        return Result(output, changes=Changes(mark="cancelled", end="Its child run was cancelled."))
    return Result(output, changes=None if status == "success" else Changes(mark="warning"))
