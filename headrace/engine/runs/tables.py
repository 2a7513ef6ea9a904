"""Runs. The small table of open work is apart from the history.

These tables have no foreign keys: each would lock its flow's row for every run.
JSON is stored as bytes, because `jsonb` reorders keys and refuses \\u0000.
"""

from datetime import datetime

from sqlalchemy import BigInteger, Column, Identity, Index, SmallInteger, text
from sqlmodel import Field, SQLModel

from headrace.tenants.columns import MOMENT, bare_id, defaulted, moment

LONG_TRAIL = 64
NOTABLE = f"number >= {LONG_TRAIL} AND (has_top OR has_failure)"
"""The pieces that a long run's page opens with. A short run adds nothing to their index."""


class RunRow(SQLModel, table=True):
    __tablename__ = "runs"
    __table_args__ = (
        Index(None, "solution_id", "id"),
        Index(None, "flow_id", "id"),
        Index(None, "flow_id", "status", "id", postgresql_where=text("status <> 'success'")),
        Index("runs_unresolved_idx", "solution_id", "id", postgresql_where=text("unresolved > 0")),
    )

    id: str = bare_id(primary_key=True)
    solution_id: str = bare_id()
    flow_id: str = bare_id()
    version_id: str = bare_id()
    queued_at: datetime = moment()
    started_at: datetime | None = moment()
    ended_at: datetime | None = moment()
    attempt: int = defaulted("1")
    unresolved: int = defaulted("0")
    """How many writes have an unknown outcome."""
    trigger: str
    status: str | None
    """None while the run is open: its row in `open_runs` says more."""
    error: bytes | None
    response: bytes | None
    progress: bytes | None
    context: bytes
    payload: bytes


class OpenRun(SQLModel, table=True):
    __tablename__ = "open_runs"
    __table_args__ = (
        Index(None, "tenant_id", "priority", "position", postgresql_where=text("state = 'ready'")),
        Index(None, "due_at", postgresql_where=text("due_at IS NOT NULL")),
        Index(None, "flow_id", "id"),
    )

    id: str = bare_id(primary_key=True)
    tenant_id: str = bare_id()
    flow_id: str = bare_id()
    position: int = Field(sa_column=Column(BigInteger, Identity(), nullable=False))
    """The order of arrival."""
    priority: int = Field(sa_type=SmallInteger)
    state: str
    """`ready` to be claimed, `running` under a lease, or `waiting`."""
    due_at: datetime | None = moment()
    """When a lease runs out or a wait is over. Either makes the run ready."""
    lease: int | None = Field(sa_type=BigInteger)
    """Every commit checks it, so a worker that has lost the run can write nothing."""
    started_at: datetime | None = moment()
    crashes: int = defaulted("0")
    """Leases that ran out since the run last made progress."""
    cancel: bool = defaulted("false")
    progress: bytes | None


class TrailPiece(SQLModel, table=True):
    """The journal entries of one commit."""

    __tablename__ = "trail"
    __table_args__ = (Index(None, "run_id", "number", postgresql_where=text(NOTABLE)),)

    run_id: str = bare_id(primary_key=True)
    number: int = Field(primary_key=True)
    has_top: bool
    """Whether any entry is outside every Loop."""
    has_failure: bool
    entries: bytes


class LargeValue(SQLModel, table=True):
    """Stored once, however many entries hold it."""

    __tablename__ = "large_values"

    run_id: str = bare_id(primary_key=True)
    number: int = Field(primary_key=True)
    value: bytes


class IdempotencyKey(SQLModel, table=True):
    __tablename__ = "idempotency_keys"

    digest: bytes = Field(primary_key=True)
    """Of the key and the address it was sent to."""
    fingerprint: bytes
    run_id: str = bare_id()
    created_at: datetime = defaulted("clock_now()", sa_type=MOMENT, index=True)
