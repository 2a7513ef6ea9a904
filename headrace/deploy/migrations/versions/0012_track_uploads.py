"""Track uploads."""

import sqlalchemy as sa
from alembic import op

revision = "8aa6038c470d"
down_revision = "446ea2b21bef"


def upgrade() -> None:
    op.create_table(
        "upload_holders",
        sa.Column("run_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("folder", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("upload_holders_run_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "folder", name=op.f("upload_holders_pkey")),
    )
    op.create_index(op.f("upload_holders_folder_idx"), "upload_holders", ["folder"], unique=False)
    op.create_table(
        "upload_scans",
        sa.Column("solution_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("after_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.ForeignKeyConstraint(
            ["solution_id"],
            ["solutions.id"],
            name=op.f("upload_scans_solution_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("solution_id", name=op.f("upload_scans_pkey")),
    )
    op.create_table(
        "uploads",
        sa.Column("store_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("path", sa.String(), nullable=False),
        sa.Column("folder", sa.String(), nullable=False),
        sa.Column(
            "uploaded_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.ForeignKeyConstraint(
            ["store_id"], ["file_stores.id"], name=op.f("uploads_store_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("store_id", "path", name=op.f("uploads_pkey")),
    )
    op.create_index(op.f("uploads_folder_idx"), "uploads", ["folder"], unique=False)
