"""Tenants, people and their credentials. Tokens are stored as digests."""

from datetime import datetime

from sqlalchemy import UniqueConstraint
from sqlmodel import Field, SQLModel

from headrace.tenants.columns import belongs_to, created, moment, own_id


class Tenant(SQLModel, table=True):
    __tablename__ = "tenants"

    id: str = own_id()
    slug: str = Field(unique=True)
    name: str
    created_at: datetime = created()


class Solution(SQLModel, table=True):
    __tablename__ = "solutions"
    __table_args__ = (UniqueConstraint("tenant_id", "slug"),)

    id: str = own_id()
    tenant_id: str = belongs_to("tenants")
    slug: str
    name: str
    created_at: datetime = created()


class User(SQLModel, table=True):
    __tablename__ = "users"

    id: str = own_id()
    email: str = Field(unique=True)
    name: str = ""
    password_hash: str | None = None
    platform_admin: bool = False
    created_at: datetime = created()


class Member(SQLModel, table=True):
    __tablename__ = "members"

    tenant_id: str = belongs_to("tenants", primary_key=True)
    user_id: str = belongs_to("users", primary_key=True, index=True)
    role: str
    created_at: datetime = created()


class SignIn(SQLModel, table=True):
    __tablename__ = "sign_ins"

    digest: bytes = Field(primary_key=True)
    user_id: str = belongs_to("users", index=True)
    expires_at: datetime = moment()


class Invitation(SQLModel, table=True):
    """A one-time link. Without a tenant it is the set-up link of a new server."""

    __tablename__ = "invitations"

    digest: bytes = Field(primary_key=True)
    tenant_id: str | None = belongs_to("tenants", default=None)
    email: str | None = None
    role: str = "owner"
    expires_at: datetime = moment()


class ApiToken(SQLModel, table=True):
    __tablename__ = "api_tokens"

    id: str = own_id()
    digest: bytes = Field(unique=True)
    tenant_id: str = belongs_to("tenants", index=True)
    solution_id: str | None = belongs_to("solutions", default=None)
    user_id: str | None = belongs_to("users", default=None)
    name: str
    role: str
    created_at: datetime = created()
    expires_at: datetime | None = moment(default=None)
    last_used_at: datetime | None = moment(default=None)


class RateWindow(SQLModel, table=True):
    __tablename__ = "rate_windows"

    key: str = Field(primary_key=True)
    used: int
    ends_at: datetime = moment()
