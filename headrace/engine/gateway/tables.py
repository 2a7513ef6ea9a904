"""Gateway endpoints."""

from typing import ClassVar

from sqlalchemy import ForeignKeyConstraint, UniqueConstraint

from headrace.tenants.columns import Resource, bare_id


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
    """As in the definition."""
    definition: bytes
