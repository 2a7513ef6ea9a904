"""Gateway endpoints."""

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

    flow_id: str = bare_id(index=True)
    definition: bytes
