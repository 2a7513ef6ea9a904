"""Former slugs."""

import sqlalchemy as sa
from alembic import op

revision = "2e3304a755dd"
down_revision = "8aa6038c470d"


def upgrade() -> None:
    op.add_column(
        "connections",
        sa.Column(
            "former_slugs",
            sa.ARRAY(sa.Text()),
            server_default=sa.text("'{}'::text[]"),
            nullable=False,
        ),
    )
    op.add_column(
        "fact_bases",
        sa.Column(
            "former_slugs",
            sa.ARRAY(sa.Text()),
            server_default=sa.text("'{}'::text[]"),
            nullable=False,
        ),
    )
    op.add_column(
        "file_stores",
        sa.Column(
            "former_slugs",
            sa.ARRAY(sa.Text()),
            server_default=sa.text("'{}'::text[]"),
            nullable=False,
        ),
    )
    op.add_column(
        "integrations",
        sa.Column(
            "former_slugs",
            sa.ARRAY(sa.Text()),
            server_default=sa.text("'{}'::text[]"),
            nullable=False,
        ),
    )
    op.add_column(
        "notification_groups",
        sa.Column(
            "former_slugs",
            sa.ARRAY(sa.Text()),
            server_default=sa.text("'{}'::text[]"),
            nullable=False,
        ),
    )
    op.add_column(
        "saved_queries",
        sa.Column(
            "former_slugs",
            sa.ARRAY(sa.Text()),
            server_default=sa.text("'{}'::text[]"),
            nullable=False,
        ),
    )
    op.add_column(
        "variables",
        sa.Column(
            "former_slugs",
            sa.ARRAY(sa.Text()),
            server_default=sa.text("'{}'::text[]"),
            nullable=False,
        ),
    )
