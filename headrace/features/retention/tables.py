from sqlalchemy import Index, text
from sqlmodel import SQLModel

from headrace.base.columns import belongs_to


class Retention(SQLModel, table=True):
    __tablename__ = "retentions"
    __table_args__ = (Index(None, "changed", postgresql_where=text("changed")),)

    solution_id: str = belongs_to("solutions", primary_key=True)
    days: int
    changed: bool
    """True until a worker has applied the new setting."""
