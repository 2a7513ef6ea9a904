from pydantic import Field
from typing_extensions import TypedDict

from headrace.engine.sdk import Config, Json, StepContext, step
from headrace.engine.triggers.event import OwnEventName


class EmitEvent(Config):
    name: OwnEventName
    """The event's name, such as order.paid."""
    payload: Json = Field(default_factory=dict)
    """What the listening flows get as `$.trigger`."""


class Emitted(TypedDict):
    runs: list[str]


@step(
    group="Utilities",
    icon="radio",
    output=Emitted,
    commits=True,
    sets_off=lambda raw: [(f"event:{raw.get('name')}", "")],
    example={"name": "order.paid", "payload": {"id": 1}},
)
async def emit_event(config: EmitEvent, run: StepContext) -> Emitted:
    """Start the enabled flows of this Solution that listen to an event. A test starts none."""
    from headrace.engine.dispatch.events import raise_event

    name, payload, cause = config.name, config.payload, run.shared.writer.context
    runs = await raise_event(run.engine, run.tx, run.scope, name, payload, cause, may_refuse=True)
    return Emitted(runs=runs)
