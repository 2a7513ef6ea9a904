"""Keep the state of schedules, file triggers and all other triggers in one table."""

import sqlalchemy as sa
from alembic import op

revision = "3f9b6c0d71e5"
down_revision = "3f6b0c92d7e1"

# The empty digest matches no source, which for a file trigger only resets its count of failures.
_CARRY_OVER = """
INSERT INTO trigger_states (flow_id, tenant_id, planned_at, due_at, source, failures)
SELECT f.id, s.tenant_id, p.due_at, w.due_at,
       CASE WHEN w.flow_id IS NOT NULL THEN ''::bytea END, coalesce(w.failures, 0)
FROM planned_times p FULL JOIN file_watches w USING (flow_id)
JOIN flows f ON f.id = flow_id JOIN solutions s ON s.id = f.solution_id
"""


def upgrade() -> None:
    op.create_table(
        "trigger_states",
        sa.Column("flow_id", sa.Uuid(), nullable=False),
        sa.Column("tenant_id", sa.Uuid(), nullable=False),
        sa.Column("planned_at", sa.DateTime(timezone=True)),
        sa.Column("due_at", sa.DateTime(timezone=True)),
        sa.Column("lease", sa.Uuid()),
        sa.Column("source", sa.LargeBinary()),
        sa.Column("cursor", sa.LargeBinary()),
        sa.Column("subscription", sa.LargeBinary()),
        sa.Column("failures", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.ForeignKeyConstraint(
            ["flow_id"], ["flows.id"], name=op.f("trigger_states_flow_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("flow_id", name=op.f("trigger_states_pkey")),
    )
    for column in ("planned_at", "due_at"):
        op.create_index(op.f(f"trigger_states_{column}_idx"), "trigger_states", [column])
    op.execute(_CARRY_OVER)
    op.drop_table("planned_times")
    op.drop_table("file_watches")
