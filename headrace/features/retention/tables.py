"""How long a Solution keeps its runs, and the clean-up of deleted Solutions."""

from sqlalchemy import ARRAY, Column, Index, String, text
from sqlmodel import Field, SQLModel

from headrace.base.columns import bare_id, belongs_to, created
from headrace.base.times import Timestamp


class Retention(SQLModel, table=True):
    __tablename__ = "retentions"
    __table_args__ = (Index(None, "changed", postgresql_where=text("changed")),)

    solution_id: str = belongs_to("solutions", primary_key=True)
    days: int
    changed: bool
    """True until a worker has applied the new setting."""


class Erasure(SQLModel, table=True):
    """A deleted Solution, whose runs, files and databases may not all be gone yet."""

    __tablename__ = "erasures"
    __table_args__ = (Index(None, "due_at"),)

    solution_id: str = bare_id(primary_key=True)
    folder: str
    databases: list[str] = Field(sa_column=Column(ARRAY(String), nullable=False))
    created_at: Timestamp = created()
    due_at: Timestamp = created()
