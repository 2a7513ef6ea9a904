"""Request and response schemas for flows, their versions and the editor."""

from pydantic import Field
from typing_extensions import TypedDict

from headrace.base.columns import dump_row
from headrace.base.data import Json
from headrace.base.problems import Problem
from headrace.engine.declarations.fields import Config, Timestamp
from headrace.engine.expressions.templates import Mode
from headrace.engine.flows.checker import MAX_EXPRESSIONS
from headrace.engine.flows.source import Draft
from headrace.engine.flows.tables import Flow
from headrace.features.editor.samples import Trial


class FlowStatus(TypedDict):
    slug: str
    name: str
    enabled: bool
    paused: bool
    version: int | None
    revision: int
    edited_at: Timestamp
    edited_by: str


class Saved(TypedDict):
    problems: list[Problem]
    revision: int


class Published(TypedDict):
    version: int
    problems: list[Problem]


class Version(TypedDict):
    version: int
    deployed: bool
    published_at: Timestamp
    published_by: str


class Webhook(TypedDict):
    url: str
    secret: str


def serialize_flow(flow: Flow, versions: dict[str, int | None]) -> dict[str, Json]:
    return dump_row(flow, FlowStatus.__annotations__) | {"version": versions.get(flow.id)}


class CopyFields(Config):
    name: str | None = None
    """By default, the original's name with "(copy)"."""
    version: int | None = None
    """Without it, the draft is copied."""


class Created(TypedDict):
    slug: str
    name: str
    problems: list[Problem]


class Template(TypedDict):
    slug: str
    document: Json


class SecretFields(Config):
    secret: str


class RenameFields(Config):
    document: Draft
    old: str
    new: str


class PasteFields(Config):
    text: str
    taken: list[str] = Field([])
    """The step ids that the flow already has."""
    into: Draft | None = None
    """The flow itself. The answer then has the `steps`, the `variables` to add, and `notes`."""


class CurlFields(Config):
    command: str


class PreviewFields(Trial):
    text: str = Field(max_length=MAX_EXPRESSIONS)
    mode: Mode = "text"
