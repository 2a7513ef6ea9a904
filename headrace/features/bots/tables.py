"""Bots."""

from datetime import datetime

from sqlalchemy import UniqueConstraint

from headrace.base.columns import Resource, created, sealed_column


class Bot(Resource, table=True):
    __tablename__ = "bots"
    __table_args__ = (UniqueConstraint("solution_id", "slug"),)

    type: str
    """Its service."""
    settings: bytes = b""
    """JSON, without the credentials."""
    sealed: bytes = sealed_column(default=b"")
    """The credentials, as a JSON object."""
    edited_at: datetime = created()
    edited_by: str = ""
