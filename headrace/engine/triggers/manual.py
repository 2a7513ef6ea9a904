from pydantic import Field

from headrace.engine.declarations.inputs import Input, Inputs
from headrace.engine.declarations.registry import trigger
from headrace.engine.declarations.trigger_config import TriggerConfig


@trigger("manual", icon="play")
class Manual(TriggerConfig):
    """Starts from the Run button or the API."""

    needs_enabling = False

    inputs: Inputs = Field([])
    """The payload's fields. They are checked before a run exists, however it is started."""

    @property
    def payload_fields(self) -> list[Input]:
        return self.inputs
