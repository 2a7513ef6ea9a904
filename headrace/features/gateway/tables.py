"""Gateway endpoints and LaunchPads.

A run that was started through one has its id in `runs.launchpad_id` and in `Context.launchpad`.
So does every run whose Context is derived from that run's, such as a Subflow's. The column has no
foreign key: the runs outlive the LaunchPad.
"""

from typing import ClassVar

from sqlalchemy import ForeignKeyConstraint, Index, UniqueConstraint
from sqlmodel import Field, SQLModel

from headrace.base.columns import Resource, bare_id, belongs_to, created
from headrace.base.times import Timestamp


class Endpoint(Resource, table=True):
    __tablename__ = "endpoints"
    __table_args__ = (
        UniqueConstraint("solution_id", "slug"),
        ForeignKeyConstraint(
            ["solution_id", "flow_id"], ["flows.solution_id", "flows.id"], ondelete="CASCADE"
        ),
    )
    names: ClassVar[dict[str, str]] = {"identity": "identity"}

    flow_id: str = bare_id(index=True)
    identity: str | None = None
    """Copied from the definition, so that it can be queried."""
    definition: bytes


class Launchpad(Resource, table=True):
    __tablename__ = "launchpads"
    __table_args__ = (UniqueConstraint("solution_id", "slug"),)
    names: ClassVar[dict[str, str]] = {"identity": "identity"}

    name: str
    description: str = ""
    identity: str | None = None
    """The slug of the Identity whose members use its page. Without one it has no page."""
    key_digest: bytes = Field(unique=True)
    key_made_at: Timestamp = created()


class LaunchpadEndpoint(SQLModel, table=True):
    __tablename__ = "launchpad_endpoints"

    launchpad_id: str = belongs_to("launchpads", primary_key=True)
    endpoint_id: str = belongs_to("endpoints", primary_key=True, index=True)


class LaunchpadStart(SQLModel, table=True):
    """A run that a member started on the page, which shows it to them alone."""

    __tablename__ = "launchpad_starts"
    __table_args__ = (Index(None, "member_id", "run_id"),)

    run_id: str = belongs_to("runs", primary_key=True)
    member_id: str = belongs_to("identity_members")
    endpoint_id: str = belongs_to("endpoints", index=True)
