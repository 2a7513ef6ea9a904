"""Store Bots as Connections."""

import sqlalchemy as sa
from alembic import op

revision = "3f6b0c92d7e1"
down_revision = "78952aa6ac15"

_COLUMNS = "id, solution_id, slug, created_at, type, settings, sealed, edited_at, edited_by"


def upgrade() -> None:
    resource = sa.Column("resource", sa.String(), server_default="connection", nullable=False)
    op.add_column("connections", resource)
    op.alter_column("connections", "resource", server_default=None)
    op.drop_constraint("connections_solution_id_slug_key", "connections")
    op.create_unique_constraint(
        "connections_solution_id_slug_resource_key",
        "connections",
        ["solution_id", "slug", "resource"],
    )
    op.execute(
        f"INSERT INTO connections ({_COLUMNS}, resource, turns) "
        f"SELECT {_COLUMNS}, 'bot', 0 FROM bots"
    )
    op.drop_table("bots")
