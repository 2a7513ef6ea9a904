"""Variables and personal secrets."""

from typing import Any

from sqlalchemy import ARRAY, ForeignKeyConstraint, String, UniqueConstraint
from sqlmodel import Field, SQLModel

from headrace.base.columns import Renamable, bare_id, created, sealed_column
from headrace.base.times import Timestamp
from headrace.tenants.variables.names import checked_variable_name, is_name

_HOSTS: Any = ARRAY(String)


class Variable(Renamable, table=True):
    __tablename__ = "variables"
    __table_args__ = (UniqueConstraint("solution_id", "slug"),)

    type: str = "any"
    value: bytes | None = sealed_column("secret", default=None)
    """JSON; for a secret, its sealed text."""
    secret: bool = False
    required: bool = False
    hosts: list[str] = Field(default_factory=list, sa_type=_HOSTS)
    """Where a secret may be sent; anywhere if empty."""
    description: str = ""
    edited_at: Timestamp = created()
    edited_by: str = ""

    @staticmethod
    def can_be_named(slug: str) -> bool:
        return is_name(slug)

    @staticmethod
    def checked_name(name: str) -> str:
        return checked_variable_name(name)


class PersonalSecret(SQLModel, table=True):
    """Deleted when its owner leaves the tenant."""

    __tablename__ = "personal_secrets"
    __table_args__ = (
        ForeignKeyConstraint(
            ["tenant_id", "user_id"], ["members.tenant_id", "members.user_id"], ondelete="CASCADE"
        ),
    )

    tenant_id: str = bare_id(primary_key=True)
    user_id: str = bare_id(primary_key=True)
    name: str = Field(primary_key=True)
    value: bytes = sealed_column()
    hosts: list[str] = Field(sa_type=_HOSTS)
    edited_at: Timestamp = created()
