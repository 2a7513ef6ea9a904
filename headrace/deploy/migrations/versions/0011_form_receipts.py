"""Form receipts."""

import sqlalchemy as sa
from alembic import op

revision = "446ea2b21bef"
down_revision = "5be2d8c4176f"


def upgrade() -> None:
    op.create_table(
        "form_receipts",
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("done", sa.Boolean(), nullable=False),
        sa.Column("redirect", sa.LargeBinary(), nullable=True),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("form_receipts_pkey")),
    )
