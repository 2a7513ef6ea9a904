from sqlalchemy import ARRAY, Column, Index, String
from sqlmodel import Field, SQLModel

from headrace.base.columns import bare_id, created, moment, own_id
from headrace.base.times import Timestamp


class Erasure(SQLModel, table=True):
    """A deleted Solution, whose runs, files and databases may not all be gone yet."""

    __tablename__ = "erasures"
    __table_args__ = (Index(None, "due_at"),)

    solution_id: str = bare_id(primary_key=True)
    folder: str
    databases: list[str] = Field(sa_column=Column(ARRAY(String), nullable=False))
    created_at: Timestamp = created()
    due_at: Timestamp = created()


class FormReceipt(SQLModel, table=True):
    """A form that a member has sent, so that it is not acted on again if its answer was lost."""

    __tablename__ = "form_receipts"

    digest: bytes = Field(primary_key=True)
    done: bool
    redirect: bytes | None
    """JSON: the page that the answer led to and its message, or null."""
    expires_at: Timestamp = moment()


class DeletedTenant(SQLModel, table=True):
    """Who deleted a tenant, and when. Its audit log went with it."""

    __tablename__ = "deleted_tenants"

    id: str = own_id()
    slug: str
    name: str
    deleted_by: str
    deleted_at: Timestamp = created()
