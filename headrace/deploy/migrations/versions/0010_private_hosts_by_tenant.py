"""Grant private hosts by tenant."""

import sqlalchemy as sa
from alembic import op

revision = "5be2d8c4176f"
down_revision = "74ebb877d5ad"

_ROW_FOR_EACH = "INSERT INTO quotas (tenant_id) SELECT id FROM tenants ON CONFLICT DO NOTHING"
# A tenant signed itself up if someone who is no platform admin joined it as it was made. One that
# the platform admin made has an audit entry for that, or the command line's token.
_SIGNED_UP = """
UPDATE quotas q SET server_hosts = false FROM tenants t
WHERE t.id = q.tenant_id AND EXISTS (
    SELECT FROM audit_entries a
    WHERE a.tenant_id = t.id AND a.action = 'join_tenant' AND a.at < t.created_at + interval '5 s'
        AND NOT EXISTS (SELECT FROM users WHERE email = a.actor AND platform_admin)
) AND NOT EXISTS (SELECT FROM audit_entries WHERE tenant_id = t.id AND action = 'create_tenant')
AND NOT EXISTS (SELECT FROM api_tokens WHERE tenant_id = t.id AND user_id IS NULL)
"""


def upgrade() -> None:
    op.add_column(
        "quotas",
        sa.Column("hosts", sa.ARRAY(sa.String()), server_default=sa.text("'{}'"), nullable=False),
    )
    op.add_column(
        "quotas",
        sa.Column("server_hosts", sa.Boolean(), server_default=sa.text("true"), nullable=False),
    )
    op.execute(_ROW_FOR_EACH)
    op.execute(_SIGNED_UP)
