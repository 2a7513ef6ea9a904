"""Remember which followers of a run are done."""

import sqlalchemy as sa
from alembic import op

revision = "78952aa6ac15"
down_revision = "bcd5e141c044"


def upgrade() -> None:
    op.add_column(
        "aftermaths",
        sa.Column(
            "done", sa.ARRAY(sa.Text()), server_default=sa.text("'{}'::text[]"), nullable=False
        ),
    )
