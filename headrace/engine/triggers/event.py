import re
from typing import Annotated

from pydantic import AfterValidator

from headrace.engine.sdk import TriggerConfig, trigger

PLATFORM_EVENTS = ("file.created", "form.submitted", "member.joined", "run.failed")


def _name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.:-]{0,99}", name):
        raise ValueError("An event's name is up to 100 letters, digits and . _ : -")
    return name


def _not_reserved(name: str) -> str:
    if name in PLATFORM_EVENTS:
        raise ValueError(f"Only Headrace itself raises '{name}'")
    return name


EventName = Annotated[str, AfterValidator(_name)]
OwnEventName = Annotated[EventName, AfterValidator(_not_reserved)]


@trigger("event", icon="radio", example={"name": "order.paid"})
class Event(TriggerConfig):
    """Starts when an event is raised in this Solution: by the API, a flow or Headrace."""

    name: EventName
    """A name of your own, or run.failed, form.submitted, file.created or member.joined."""

    @property
    def topic(self) -> str:
        return f"event:{self.name}"
