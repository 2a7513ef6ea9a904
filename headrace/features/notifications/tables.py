"""Notices, members' preferences for them, and notification groups."""

from sqlalchemy import Index, UniqueConstraint
from sqlmodel import Field, SQLModel

from headrace.base.columns import (
    TEXT_ARRAY,
    Renamable,
    bare_id,
    belongs_to,
    created,
    moment,
    own_id,
)
from headrace.base.times import Timestamp


class NotificationGroup(Renamable, table=True):
    __tablename__ = "notification_groups"
    __table_args__ = (UniqueConstraint("solution_id", "slug"),)

    recipients: list[str] = Field(sa_type=TEXT_ARRAY)


class NoticeRow(SQLModel, table=True):
    __tablename__ = "notices"
    __table_args__ = (
        Index(None, "user_id", "solution_id", "id"),
        Index(None, "created_at"),
    )

    id: str = own_id()
    user_id: str = belongs_to("users")
    solution_id: str = belongs_to("solutions")
    run_id: str | None = bare_id()
    source: str
    """The name of the flow that it is about."""
    level: str
    message: str
    created_at: Timestamp = created()
    read_at: Timestamp | None = moment()


class NoticePreference(SQLModel, table=True):
    __tablename__ = "notice_preferences"

    user_id: str = belongs_to("users", primary_key=True)
    solution_id: str = belongs_to("solutions", primary_key=True)
    email: str
