from typing import Annotated

from pydantic import Field

from headrace.engine.declarations.recipients import Question
from headrace.engine.sdk import Input, Text, TriggerConfig, trigger
from headrace.engine.triggers.webhook import Rate, RateLimit


@trigger(
    "form",
    order=60,
    icon="clipboard-list",
    example={"title": "Ask for a quote", "fields": [{"name": "email", "type": "email"}]},
)
class FormTrigger(Question, TriggerConfig):
    """Starts each time someone sends the flow's own form. Its values are the payload."""

    thanks: Annotated[Text, Field(max_length=2000)] = ""
    """Shown once the form is sent."""
    rate_limit: Rate = Field(default_factory=lambda: RateLimit(calls=60))
    """Answers past this are asked to try again. A plain number is answers a minute."""

    @property
    def payload_fields(self) -> list[Input]:
        return self.fields
