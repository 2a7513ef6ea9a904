from pydantic import Field

from headrace.engine.sdk import Input, Inputs, TriggerConfig, trigger


@trigger("manual", order=30, icon="play")
class Manual(TriggerConfig):
    """Starts from the Run button or the API."""

    needs_enabling = False

    inputs: Inputs = Field([])
    """The payload's fields. They are checked before a run exists, however it is started."""

    @property
    def payload_fields(self) -> list[Input]:
        return self.inputs
