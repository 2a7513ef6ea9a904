"""Request and response schemas for the Builder and other assistants."""

from typing_extensions import TypedDict

from headrace.base.data import Json
from headrace.engine.declarations.fields import Config


class Guide(TypedDict):
    text: str


class TypeSummary(TypedDict):
    kind: str
    type: str
    group: str
    help: str


class ConfirmedAction(Config):
    tool: str
    arguments: dict[str, Json]
