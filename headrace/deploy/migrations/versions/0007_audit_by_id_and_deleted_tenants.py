"""File audit entries by Solution and token id, and record deleted tenants."""

import sqlalchemy as sa
from alembic import op

revision = "a41c7e0b95d3"
down_revision = "3f9b6c0d71e5"

# An entry under a slug is its present Solution's only if it is not older than that Solution.
_FILE_BY_ID = """
UPDATE audit_entries a SET within_id = s.id FROM solutions s
WHERE s.tenant_id = a.tenant_id AND s.slug = a.solution AND a.at >= s.created_at
"""
_FILE_UNDER_TENANT = """
UPDATE audit_entries SET solution = '' WHERE solution <> '' AND action IN (
    'invite_member', 'resend_invitation', 'revoke_invitation', 'change_role', 'remove_member',
    'delete_member', 'create_token', 'revoke_token', 'save_single_sign_on', 'delete_single_sign_on')
"""
# An invitation now limits the member whom it is for, so it must not undo a later change of role.
_DELETE_SUPERSEDED_INVITATIONS = """
DELETE FROM invitations i USING audit_entries a
WHERE a.tenant_id = i.tenant_id AND a.action = 'change_role' AND a.target = i.email
    AND a.at > i.expires_at - interval '7 days'
"""


def upgrade() -> None:
    op.add_column("audit_entries", sa.Column("within_id", sa.Uuid(as_uuid=False)))
    op.add_column("audit_entries", sa.Column("token_id", sa.Uuid(as_uuid=False)))
    for statement in (_FILE_UNDER_TENANT, _FILE_BY_ID, _DELETE_SUPERSEDED_INVITATIONS):
        op.execute(statement)
    now = sa.text("clock_now()")
    op.create_table(
        "deleted_tenants",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("slug", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("deleted_by", sa.String(), nullable=False),
        sa.Column("deleted_at", sa.DateTime(timezone=True), server_default=now, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("deleted_tenants_pkey")),
    )
