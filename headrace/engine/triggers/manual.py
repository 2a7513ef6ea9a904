from pydantic import Field

from headrace.engine.declarations.fields import Config
from headrace.engine.declarations.inputs import Input, Inputs
from headrace.engine.declarations.recipients import Question
from headrace.engine.declarations.registry import trigger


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
