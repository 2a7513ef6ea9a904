"""Request and response schemas for State values."""

from typing_extensions import TypedDict

from headrace.base import data
from headrace.base.data import Json
from headrace.base.database import Row
from headrace.base.times import iso
from headrace.engine.declarations.fields import Config, Timestamp
from headrace.features.state.steps.state import StateKey


class StateFields(Config):
    key: StateKey
    """Names the value."""
    value: Json
    """Any JSON, up to 64 KB."""


class StateItem(TypedDict):
    """`run` last changed it, and is null after an edit by hand."""

    key: str
    value: Json
    updated_at: Timestamp
    run: str | None


def serialize_value(row: Row) -> StateItem:
    value, updated_at = data.decode(row["value"]), iso(row["updated_at"])
    return StateItem(key=row["key"], value=value, updated_at=updated_at, run=row["run_id"])
