"""Identities, their members and domains, and sign-ins. Tokens are stored as digests."""

from typing import ClassVar

from sqlalchemy import Index, UniqueConstraint
from sqlmodel import Field, SQLModel

from headrace.base import columns
from headrace.base.times import Timestamp


class Identity(columns.Resource, table=True):
    __tablename__ = "identities"
    __table_args__ = (UniqueConstraint("solution_id", "slug"),)
    names: ClassVar[dict[str, str]] = {"flow": "sign_in_flow"}

    name: str = ""
    sign_in_flow: str | None = None
    email_links: bool = True
    return_urls: list[str] = Field(default_factory=list, sa_type=columns.TEXT_ARRAY)
    issuer: str | None = None
    client_id: str = ""
    client_secret: bytes | None = columns.sealed_column("client_secret IS NOT NULL", default=None)
    trouble: str | None = None
    """The latest sign-in error that could not be shown to the end user."""
    trouble_at: Timestamp | None = columns.moment(default=None)
    trouble_run: str | None = columns.bare_id(default=None)


class IdentityMember(SQLModel, table=True):
    __tablename__ = "identity_members"
    __table_args__ = (
        UniqueConstraint("identity_id", "email"),
        UniqueConstraint("identity_id", "issuer", "subject"),
        Index(None, "tags", postgresql_using="gin"),
    )

    id: str = columns.own_id()
    identity_id: str = columns.belongs_to("identities")
    email: str
    name: str
    tags: list[str] = Field(sa_type=columns.TEXT_ARRAY)
    issuer: str | None
    subject: str | None
    """Who they are to the OpenID Connect provider `issuer`."""
    created_at: Timestamp = columns.created()
    signed_in_at: Timestamp | None = columns.moment()


class IdentityRemoval(SQLModel, table=True):
    """Keeps a member who was removed from joining again through a verified domain."""

    __tablename__ = "identity_removals"

    identity_id: str = columns.belongs_to("identities", primary_key=True)
    digest: bytes = Field(primary_key=True)
    """A hash of the email address."""


class IdentityDomain(SQLModel, table=True):
    __tablename__ = "identity_domains"

    identity_id: str = columns.belongs_to("identities", primary_key=True)
    domain: str = Field(primary_key=True)
    challenge: str
    verified_at: Timestamp | None = columns.moment()


class IdentityLink(SQLModel, table=True):
    """An emailed sign-in link."""

    __tablename__ = "identity_links"

    digest: bytes = Field(primary_key=True)
    identity_id: str = columns.belongs_to("identities", index=True)
    email: str
    onward: str
    """The query string that says where to redirect after signing in."""
    expires_at: Timestamp = columns.moment()


class IdentitySignIn(SQLModel, table=True):
    __tablename__ = "identity_sign_ins"

    id: str = columns.own_id()
    digest: bytes | None = Field(unique=True)
    """None while the sign-in flow runs."""
    member_id: str = columns.belongs_to("identity_members", index=True)
    method: str
    """`email` or `oidc`."""
    proposed: list[str] | None = Field(sa_type=columns.TEXT_ARRAY)
    """The tags from Set access tags. They become the member's once the flow has succeeded."""
    tagged: bool
    """Whether it has the member's tags. It has none if the flow failed."""
    expires_at: Timestamp = columns.moment(index=True)
