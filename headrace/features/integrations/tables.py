"""Imported Integrations and their operations."""

from sqlalchemy import UniqueConstraint
from sqlmodel import Field, SQLModel

from headrace.base.columns import Renamable, belongs_to, created
from headrace.base.times import Timestamp


class Integration(Renamable, table=True):
    __tablename__ = "integrations"
    __table_args__ = (UniqueConstraint("solution_id", "slug"),)

    title: str = ""
    url: str = ""
    """The base URL in its description. Requests go to the Connection's URL instead."""
    operations: int = 0
    chosen: int = 0
    skipped: bytes = b"[]"
    """JSON: the operations that cannot be called, and why."""
    edited_at: Timestamp = created()
    edited_by: str = ""


class IntegrationAction(SQLModel, table=True):
    __tablename__ = "integration_actions"

    integration_id: str = belongs_to("integrations", primary_key=True)
    name: str = Field(primary_key=True)
    """The method and the path."""
    title: str
    tag: str
    chosen: bool
    operation: bytes
