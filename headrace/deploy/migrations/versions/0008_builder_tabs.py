"""Builder tabs."""

import sqlalchemy as sa
from alembic import op

revision = "9a9b3c4f6b4f"
down_revision = "a41c7e0b95d3"


def upgrade() -> None:
    op.create_table(
        "builder_tabs",
        sa.Column("flow_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("user_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("tab", sa.String(), nullable=False),
        sa.Column("seen_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("last_edit", sa.Integer(), nullable=False),
        sa.Column("renamed", sa.LargeBinary(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["flow_id"], ["flows.id"], name=op.f("builder_tabs_flow_id_fkey"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("builder_tabs_user_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("flow_id", "user_id", "tab", name=op.f("builder_tabs_pkey")),
    )
    op.create_index(op.f("builder_tabs_user_id_idx"), "builder_tabs", ["user_id"], unique=False)
