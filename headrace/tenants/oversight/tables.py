"""The audit log."""

from datetime import datetime

from sqlalchemy import Index
from sqlmodel import SQLModel

from headrace.tenants.columns import belongs_to, created, own_id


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
