"""The config of the Form step."""

from typing import Annotated

from pydantic import AfterValidator, Field

from headrace.engine.declarations.fields import FIXED, Config, Seconds
from headrace.engine.declarations.recipients import Buttons, Question, Recipients

DEFAULT_TIMEOUT = 86400


class Reminder(Config):
    after: Annotated[Seconds, Field(ge=1)]
    """How long after the form opened."""
    to: Recipients = Field([])
    """Who is told, and can answer from then on. By default, all who were asked."""


def _sorted(reminders: list[Reminder]) -> list[Reminder]:
    return sorted(reminders, key=lambda reminder: reminder.after)


def _check_timeout(seconds: float) -> float:
    if not 60 <= seconds <= 7 * 86400:
        raise ValueError("A form stays open for 60s to 7d")
    return seconds


class Form(Question):
    to: Recipients = Field([])
    """Email addresses and notification groups. By default, whoever started the run."""
    buttons: Annotated[Buttons, FIXED] = Field([])
    """Each is an outlet, in place of `done`."""
    remind: Annotated[list[Reminder], Field(max_length=20), AfterValidator(_sorted)] = Field([])
    """Emails that go out while nobody has answered."""
    timeout: Annotated[Seconds, AfterValidator(_check_timeout)] = DEFAULT_TIMEOUT
    """How long it stays open: 60s to 7d."""
