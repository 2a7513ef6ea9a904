"""Background jobs and rings."""

import sqlalchemy as sa
from alembic import op

revision = "74ebb877d5ad"
down_revision = "9a9b3c4f6b4f"


def upgrade() -> None:
    op.create_table(
        "periodic_jobs",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("periodic_jobs_pkey")),
    )
    op.create_table(
        "ring_counts",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("flow_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("runs", sa.Integer(), nullable=False),
        sa.Column(
            "counted_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.ForeignKeyConstraint(
            ["flow_id"], ["flows.id"], name=op.f("ring_counts_flow_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("ring_counts_pkey")),
    )
    op.create_index(op.f("ring_counts_flow_id_idx"), "ring_counts", ["flow_id"], unique=False)
    op.add_column(
        "aftermaths",
        sa.Column(
            "tenant_id",
            sa.Uuid(as_uuid=False),
            server_default=sa.text("'00000000-0000-0000-0000-000000000000'::uuid"),
            nullable=False,
        ),
    )
    op.drop_index(op.f("aftermaths_due_at_idx"), table_name="aftermaths")
    op.create_index(
        op.f("aftermaths_tenant_id_due_at_idx"), "aftermaths", ["tenant_id", "due_at"], unique=False
    )
    op.create_index(
        op.f("file_sightings_flow_id_since_path_idx"),
        "file_sightings",
        ["flow_id", "since", "path"],
        unique=False,
        postgresql_where=sa.text("since IS NOT NULL"),
    )
