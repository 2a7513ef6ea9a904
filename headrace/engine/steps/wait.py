from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from headrace.base.data import Json
from headrace.engine.runs import callbacks
from headrace.engine.sdk import Config, Result, Seconds, StepContext, StepError, Text, Wait, step


class WaitFor(Config):
    key: Annotated[Text, Field(min_length=1, max_length=200)]
    """Names the call. An earlier step hands out `callback_url(key)`. In a Loop, make it differ
    for each item."""
    timeout: Annotated[Seconds, Field(gt=0)] = 86400
    """How long to wait."""


class Output(TypedDict):
    body: Json
    received_at: str | None


@step(
    group="Logic",
    icon="hourglass",
    outlets=("done", "timeout"),
    output=Output,
    example={"key": "job", "timeout": "1h"},
    commits=True,
    repeatable=lambda raw: True,
)
async def wait(config: WaitFor, run: StepContext) -> Output | Result | Wait:
    """Park until someone POSTs to the run's callback address. An early call is kept."""
    from headrace.engine.runs import signals

    run_id, name = run.shared.run_id, callbacks.signal_of(config.key.strip())
    if (untrimmed := callbacks.signal_of(config.key)) != name:
        # 0.1.0 did not trim keys, and an address that it handed out must still end the wait.
        if await signals.arrived(run.tx, run_id, [untrimmed, f"{untrimmed}/waiter"]):
            name = untrimmed
        else:
            await signals.put(run.tx, run_id, f"{untrimmed}/alias", name)
    if not run.woken:
        await signals.put(run.tx, run_id, f"{name}/waiter", run.idempotency_key)
        if await signals.read(run.tx, run_id, f"{name}/waiter") != run.idempotency_key:
            message = f"The run has already waited for '{config.key}'. Give each wait its own key."
            raise StepError("key_used", message)
    call = await signals.read(run.tx, run_id, name)
    if call is not signals.NO_SIGNAL:
        return Output(body=call["body"], received_at=call["received_at"])
    deadline = run.memory or run.now() + config.timeout
    if run.now() < deadline:
        return Wait(deadline, name, deadline)
    node = run.task.node
    if {"timeout", "error"} & set(node.connected) or node.policy.on_failure == "continue":
        # The run goes on. This takes the call's place, so a late caller is told that it is late.
        await signals.put(run.tx, run_id, name, None)
    if "timeout" not in node.connected:
        raise StepError("wait_timeout", f"Nobody called within {config.timeout:g} s.")
    return Result(Output(body=None, received_at=None), "timeout")
