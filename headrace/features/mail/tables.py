"""Mail that has not gone out."""

from sqlalchemy import Index, text
from sqlmodel import SQLModel

from headrace.base.columns import (
    bare_id,
    belongs_to,
    created,
    defaulted,
    moment,
    own_id,
    sealed_column,
)
from headrace.base.times import Timestamp


class UnsentMail(SQLModel, table=True):
    __tablename__ = "unsent_mail"
    __table_args__ = (
        Index(None, "solution_id", "id"),
        Index(None, "due_at", postgresql_where=text("due_at IS NOT NULL")),
    )

    id: str = own_id()
    solution_id: str = belongs_to("solutions")
    run_id: str | None = bare_id()
    form_id: str | None = bare_id(index=True)
    """Set on an invitation or a reminder."""
    state: str
    """`held` for want of a server, `queued`, `sending`, `failed` or `unknown`."""
    reason: str | None
    tries: int = defaulted("0")
    due_at: Timestamp | None = moment()
    created_at: Timestamp = created()
    recipients: str
    subject: str
    sealed: bytes = sealed_column()
    """The whole mail, encrypted: it may hold a form's link."""
