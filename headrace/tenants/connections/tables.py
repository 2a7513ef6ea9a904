"""Connections, and the calls that count against their rate limits."""

from datetime import datetime

from sqlalchemy import BigInteger, UniqueConstraint
from sqlmodel import Field, SQLModel

from headrace.base.columns import Resource, belongs_to, created, moment, sealed_column


class Connection(Resource, table=True):
    __tablename__ = "connections"
    __table_args__ = (UniqueConstraint("solution_id", "slug"),)

    type: str
    """Its kind."""
    settings: bytes
    """JSON, without the credentials."""
    sealed: bytes = sealed_column()
    """The credentials: a JSON list of place and value."""
    token: bytes | None = sealed_column(default=None)
    """The sealed OAuth 2 token."""
    refreshing_until: datetime | None = moment(default=None)
    """While one worker has the right to fetch a token."""
    turns: int = Field(default=0, sa_type=BigInteger)
    """How many calls the rate limit has let through."""
    queue_ends_at: datetime | None = moment(default=None)
    """When the last call that waits for the rate limit will ask again."""
    edited_at: datetime = created()
    edited_by: str = ""


class ConnectionTurn(SQLModel, table=True):
    """A limit of N calls has N places. A call takes the next one, and holds it for the period."""

    __tablename__ = "connection_turns"

    connection_id: str = belongs_to("connections", primary_key=True)
    place: int = Field(primary_key=True)
    free_at: datetime = moment()
