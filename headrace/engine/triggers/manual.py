from pydantic import Field

from headrace.engine.declare import trigger
from headrace.engine.fields import Config
from headrace.engine.inputs import Input, Inputs
from headrace.engine.people.fields import Question


@trigger("manual", icon="play")
class Manual(Config):
    """Starts from the Run button or the API."""

    inputs: Inputs = Field([])
    """The payload's fields. They are checked before a run exists, however it is started."""


def inputs_of(config: object) -> list[Input]:
    """The typed fields of any trigger's config."""
    if isinstance(config, Question):
        return config.fields
    return config.inputs if isinstance(config, Manual) else []
