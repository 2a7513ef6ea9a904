"""Flows and their versions. Documents are JSON bytes, so key order and digits are kept."""

from typing import Any

from sqlalchemy import (
    Dialect,
    ForeignKeyConstraint,
    Index,
    LargeBinary,
    TypeDecorator,
    UniqueConstraint,
    text,
)
from sqlmodel import Field, SQLModel

from headrace.base import data
from headrace.base.columns import Resource, bare_id, belongs_to, created, own_id, sealed_column
from headrace.base.times import Timestamp
from headrace.engine.flows.formats import FLOW_FORMAT, Format

OWNER_SEPARATOR = ":"
"""A flow that is compiled from another kind of resource has the slug `<kind>:<slug>`."""


class _StoredDocument(TypeDecorator[bytes]):
    impl = LargeBinary
    cache_ok = True

    def __init__(self, format: Format) -> None:
        super().__init__()
        self.format = format

    def process_result_value(self, value: bytes | None, dialect: Dialect) -> bytes | None:
        if not value or not self.format.upgrades:
            return value
        return data.encode(self.format.upgraded(data.decode(value)))


def document_column(format: Format) -> Any:
    """JSON bytes, which are read in the current format whichever they were stored in."""
    column_type: Any = _StoredDocument(format)
    return Field(sa_type=column_type)


class Flow(Resource, table=True):
    __tablename__ = "flows"
    __table_args__ = (
        UniqueConstraint("solution_id", "slug"),
        UniqueConstraint("solution_id", "name_key"),
        UniqueConstraint("solution_id", "id"),
        Index(None, "solution_id", "listens_to", postgresql_where=text("listens_to IS NOT NULL")),
    )

    name: str
    name_key: str
    draft: bytes = document_column(FLOW_FORMAT)
    revision: int = 0
    edited_at: Timestamp = created()
    edited_by: str = ""
    deployed_id: str | None = bare_id(default=None)
    enabled: bool = False
    paused: bool = False
    max_concurrent: int | None = None
    listens_to: str | None = None
    """While it is enabled, what starts it: `flow:<slug>`, `event:<name>` or `file:<store>`."""
    stamp: int = 0
    """Counts changes to how runs start. A run is only stored if it saw the current one."""
    hook_address: str = Field(unique=True)
    hook_secret: bytes = sealed_column()
    form_address: str = Field(unique=True)
    """Separate from the webhook's, because a form's address is handed to many people."""


class FlowVersion(SQLModel, table=True):
    """An immutable version. One without a number is a snapshot of a draft under test."""

    __tablename__ = "flow_versions"
    __table_args__ = (
        ForeignKeyConstraint(
            ["solution_id", "flow_id"], ["flows.solution_id", "flows.id"], ondelete="CASCADE"
        ),
        UniqueConstraint("flow_id", "number"),
    )

    id: str = own_id()
    solution_id: str = bare_id()
    flow_id: str = bare_id()
    number: int | None = None
    document: bytes = document_column(FLOW_FORMAT)
    created_at: Timestamp = created()
    created_by: str = ""


class FlowLink(SQLModel, table=True):
    """A flow that a flow's deployed version calls. Rows from 0.1.0 name other resources too."""

    __tablename__ = "flow_links"

    flow_id: str = belongs_to("flows", primary_key=True)
    kind: str = Field(primary_key=True)
    slug: str = Field(primary_key=True)
    calls: bool = Field(primary_key=True)
