"""Request and response schemas for forms."""

from typing import Literal

from pydantic import Field
from typing_extensions import TypedDict

from headrace.base.data import Json
from headrace.engine.declarations.fields import Config, Timestamp


class AnswerFields(Config):
    values: dict[str, Json] = Field({})
    button: str | None = None
    """Needed if the form has several."""


class FormAnswer(TypedDict):
    values: dict[str, Json]
    button: str | None
    submitted_by: str
    submitted_at: Timestamp


class Form(TypedDict):
    id: str
    run_id: str
    step: str
    state: Literal["queued", "open", "answered", "expired", "cancelled"]
    answer: FormAnswer | None
    to: list[str]
    title: str
    html: str
    fields: list[dict[str, Json]]
    buttons: list[dict[str, Json]]
    opened_at: Timestamp | None
    expires_at: Timestamp | None


class FormAddress(TypedDict):
    url: str
