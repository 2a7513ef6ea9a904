"""The audit log, quotas, retention, and what deleted Solutions have left to clear."""

from datetime import datetime
from decimal import Decimal

from sqlalchemy import ARRAY, BigInteger, Column, Index, Numeric, String, text
from sqlmodel import Field, SQLModel

from headrace.tenants.columns import bare_id, belongs_to, created, defaulted, own_id


class AuditEntry(SQLModel, table=True):
    """It names things in words, so that it outlives them."""

    __tablename__ = "audit_entries"
    __table_args__ = (Index(None, "tenant_id", "id"), Index(None, "tenant_id", "action", "id"))

    id: str = own_id()
    tenant_id: str = belongs_to("tenants")
    at: datetime = created()
    actor: str
    action: str
    solution: str = ""
    target: str = ""
    details: bytes
    confirmed: bool = True
    """False until the request has been answered, and for good if it broke off."""


class Quota(SQLModel, table=True):
    """Its limits are those of `Limits`."""

    __tablename__ = "quotas"
    __table_args__ = (Index(None, "changed_at"),)

    tenant_id: str = belongs_to("tenants", primary_key=True)
    executing: int | None
    queued: int | None
    storage: int | None = Field(sa_type=BigInteger)
    ai_spend: Decimal | None = Field(sa_type=Numeric)
    storage_full: bool = defaulted("false")
    changed_at: datetime = created()
    claims: int = defaulted("0", sa_type=BigInteger)
    """Moves with each claim under `executing`, so that two cannot both take the same room."""


class StorageUse(SQLModel, table=True):
    """In bytes."""

    __tablename__ = "storage_use"

    tenant_id: str = belongs_to("tenants", primary_key=True)
    files: int = Field(sa_type=BigInteger)
    fact_bases: int = Field(sa_type=BigInteger)
    runs: int = Field(sa_type=BigInteger)
    measured_at: datetime = created()


class Retention(SQLModel, table=True):
    __tablename__ = "retentions"
    __table_args__ = (Index(None, "changed", postgresql_where=text("changed")),)

    solution_id: str = belongs_to("solutions", primary_key=True)
    days: int
    changed: bool
    """Until a worker has taken it up."""


class Erasure(SQLModel, table=True):
    """A deleted Solution, whose runs, files and databases may not all be gone yet."""

    __tablename__ = "erasures"
    __table_args__ = (Index(None, "due_at"),)

    solution_id: str = bare_id(primary_key=True)
    folder: str
    databases: list[str] = Field(sa_column=Column(ARRAY(String), nullable=False))
    created_at: datetime = created()
    due_at: datetime = created()
