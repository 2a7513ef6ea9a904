"""The tables of runs. `open_runs`, the queue, is kept small and apart from the history in `runs`.

The tables that every run writes have no foreign keys: each would lock its flow's row for every run.
JSON is stored as bytes, because `jsonb` reorders keys and refuses \\u0000.
"""

from typing import Any

from sqlalchemy import ARRAY, BigInteger, Column, Identity, Index, SmallInteger, Text, text
from sqlmodel import Field, SQLModel

from headrace.base.columns import ID, MOMENT, bare_id, belongs_to, defaulted, moment
from headrace.base.times import Timestamp

LONG_TRAIL = 64
NOTABLE = f"number >= {LONG_TRAIL} AND (has_top OR has_failure)"
"""The chunks that a long run's page shows first. A short run adds nothing to their index."""
DATED_SHORT_ID = r"OVERLAY(uuid_send(id) PLACING '\x'::bytea FROM 4 FOR 9)"
"""An id's first three bytes, which change every five hours, and its last four, which pages show.
The first keep new runs together in the index, so adding one costs no more as the table grows."""
HAS_TEXT = "title IS NOT NULL OR error IS NOT NULL"
SEARCH_TERMS = "run_search_terms(id, solution_id, flow_id, title, run_error_text(error))"
"""See features/monitoring/text_search.py. A migration defines the two functions."""


class RunRow(SQLModel, table=True):
    __tablename__ = "runs"
    __table_args__ = (
        Index(None, "solution_id", "id"),
        Index(None, "flow_id", "id"),
        Index(None, "flow_id", "status", "id", postgresql_where=text("status <> 'success'")),
        Index(None, "parent_id", "id", postgresql_where=text("parent_id IS NOT NULL")),
        Index(None, "launchpad_id", "id", postgresql_where=text("launchpad_id IS NOT NULL")),
        Index("runs_unresolved_idx", "solution_id", "id", postgresql_where=text("unresolved > 0")),
        Index("runs_short_id_idx", text(DATED_SHORT_ID)),
        Index(
            "runs_text_idx",
            text(SEARCH_TERMS),
            postgresql_using="gin",
            # In KB. Every search reads this list, and the commit that fills it waits to empty it.
            postgresql_with={"gin_pending_list_limit": 256},
            postgresql_where=text(HAS_TEXT),
        ),
    )

    id: str = bare_id(primary_key=True)
    solution_id: str = bare_id()
    flow_id: str = bare_id()
    version_id: str = bare_id()
    parent_id: str | None = bare_id()
    launchpad_id: str | None = bare_id()
    queued_at: Timestamp = moment()
    started_at: Timestamp | None = moment()
    ended_at: Timestamp | None = moment()
    attempt: int = defaulted("1")
    unresolved: int = defaulted("0")
    """How many writes have an unknown outcome."""
    trigger: str
    title: str | None
    status: str | None
    """None while the run is open: its row in `open_runs` says more."""
    error: bytes | None
    response: bytes | None
    progress: bytes | None
    context: bytes
    payload: bytes


def _partial_index(name: str, where: str, *columns: Any) -> Index:
    return Index(f"open_runs_{name}_idx", "flow_id", *columns, postgresql_where=text(where))


class OpenRun(SQLModel, table=True):
    __tablename__ = "open_runs"
    __table_args__ = (
        Index(None, "tenant_id", "priority", "position", postgresql_where=text("state = 'ready'")),
        Index(None, "due_at", postgresql_where=text("due_at IS NOT NULL")),
        Index(None, "flow_id", "id"),
        _partial_index("held", "state = 'held'", text("(started_at IS NULL)"), "position"),
        _partial_index("slot", "gated AND state IN ('ready', 'running')"),
        _partial_index("blocked", "state = 'blocked'", "key", "position"),
        _partial_index("key", "key IS NOT NULL AND state <> 'blocked'", "key"),
    )

    id: str = bare_id(primary_key=True)
    tenant_id: str = bare_id()
    flow_id: str = bare_id()
    position: int = Field(sa_column=Column(BigInteger, Identity(), nullable=False))
    """The order of arrival."""
    priority: int = Field(sa_type=SmallInteger)
    state: str
    """`ready` to be claimed, `running` under a lease, or `waiting`; or kept back: `settling` while
    it is debounced, `blocked` behind its key, `held` by its flow's limit or Pause."""
    gated: bool = defaulted("false")
    """Whether it becomes ready only through admission."""
    key: bytes | None
    signals: int = defaulted("0")
    due_at: Timestamp | None = moment()
    """When a lease runs out or a wait is over. Either makes the run ready."""
    lease: int | None = Field(sa_type=BigInteger)
    """A fencing token. Every commit checks it, so a worker that has lost the run cannot write."""
    started_at: Timestamp | None = moment()
    crashes: int = defaulted("0")
    """Leases that ran out since the run last made progress."""
    cancel: bool = defaulted("false")
    progress: bytes | None


class JournalChunk(SQLModel, table=True):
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
    """A large value in a run's journal. It is stored once, however many entries refer to it."""

    __tablename__ = "large_values"

    run_id: str = bare_id(primary_key=True)
    number: int = Field(primary_key=True)
    value: bytes
    base: int | None
    """The earlier value that this one extends. See journal/large_values.py."""


class SnapshotRow(SQLModel, table=True):
    """A long run's live state, as it was when its journal had this many chunks."""

    __tablename__ = "snapshots"

    run_id: str = belongs_to("runs", primary_key=True)
    chunks: int
    state: bytes


class IdempotencyKey(SQLModel, table=True):
    __tablename__ = "idempotency_keys"

    digest: bytes = Field(primary_key=True)
    """The hash of the key and of the address that it was sent to."""
    fingerprint: bytes
    run_id: str = bare_id()
    created_at: Timestamp = defaulted("clock_now()", sa_type=MOMENT, index=True)


class KeyChange(SQLModel, table=True):
    """Marks an ordered key that a run has joined or left, until admission has processed it."""

    __tablename__ = "key_changes"

    number: int = Field(sa_column=Column(BigInteger, Identity(), primary_key=True))
    flow_id: str = bare_id(index=True)
    key: bytes


class Signal(SQLModel, table=True):
    __tablename__ = "signals"

    run_id: str = belongs_to("runs", primary_key=True)
    name: str = Field(primary_key=True)
    value: bytes


class PendingCompletion(SQLModel, table=True):
    """Marks a run that has ended and whose completion hooks have not all been called."""

    __tablename__ = "aftermaths"
    __table_args__ = (Index(None, "tenant_id", "due_at"),)

    run_id: str = bare_id(primary_key=True)
    attempt: int = Field(primary_key=True)
    tenant_id: str = defaulted("'00000000-0000-0000-0000-000000000000'::uuid", sa_type=ID)
    """Only for taking tenants in turn. The rows of an earlier release have the default."""
    due_at: Timestamp = defaulted("clock_now()", sa_type=MOMENT)
    done: list[str] = defaulted("'{}'::text[]", sa_type=ARRAY(Text))
    """The names of the hooks that have succeeded, if another has failed."""


class PeriodicJob(SQLModel, table=True):
    """The time by which a job should have recorded its next round."""

    __tablename__ = "periodic_jobs"

    name: str = Field(primary_key=True)
    due_at: Timestamp = moment()
