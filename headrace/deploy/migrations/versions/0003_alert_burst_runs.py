"""Alert burst runs."""

import sqlalchemy as sa
from alembic import op

revision = "bcd5e141c044"
down_revision = "5d1c7be04a92"


def upgrade() -> None:
    op.create_table(
        "alert_burst_runs",
        sa.Column("flow_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("run_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["flow_id"],
            ["flows.id"],
            name=op.f("alert_burst_runs_flow_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("flow_id", "kind", "run_id", name=op.f("alert_burst_runs_pkey")),
    )
