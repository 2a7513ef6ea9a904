"""Snapshots and appended values."""

import sqlalchemy as sa
from alembic import op

revision = "2c0863b64ddc"
down_revision = "2e3304a755dd"


def upgrade() -> None:
    op.create_table(
        "snapshots",
        sa.Column("run_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("chunks", sa.Integer(), nullable=False),
        sa.Column("state", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("snapshots_run_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", name=op.f("snapshots_pkey")),
    )
    op.add_column("large_values", sa.Column("base", sa.Integer(), nullable=True))
