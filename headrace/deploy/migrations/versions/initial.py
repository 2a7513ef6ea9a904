"""The initial schema. `make migration` writes this file."""

import sqlalchemy as sa
from alembic import op

revision = "a9083483a1c2"
down_revision = None


def upgrade() -> None:
    # The one clock behind every due time. Tests move it by replacing this function.
    op.execute(
        "CREATE FUNCTION clock_now() RETURNS timestamptz STABLE RETURN statement_timestamp()"
    )
    op.create_table(
        "account_links",
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("purpose", sa.String(), nullable=False),
        sa.Column("email", sa.String(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("account_links_pkey")),
    )
    op.create_index(op.f("account_links_email_idx"), "account_links", ["email"], unique=False)
    op.create_table(
        "aftermaths",
        sa.Column("run_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column(
            "due_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.PrimaryKeyConstraint("run_id", "attempt", name=op.f("aftermaths_pkey")),
    )
    op.create_index(op.f("aftermaths_due_at_idx"), "aftermaths", ["due_at"], unique=False)
    op.create_table(
        "dedupe_keys",
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("run_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("holder", sa.String(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("dedupe_keys_pkey")),
    )
    op.create_index(op.f("dedupe_keys_expires_at_idx"), "dedupe_keys", ["expires_at"], unique=False)
    op.create_table(
        "erasures",
        sa.Column("solution_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("folder", sa.String(), nullable=False),
        sa.Column("databases", sa.ARRAY(sa.String()), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.Column(
            "due_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.PrimaryKeyConstraint("solution_id", name=op.f("erasures_pkey")),
    )
    op.create_index(op.f("erasures_due_at_idx"), "erasures", ["due_at"], unique=False)
    op.create_table(
        "fact_databases",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.PrimaryKeyConstraint("name", name=op.f("fact_databases_pkey")),
    )
    op.create_table(
        "idempotency_keys",
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("fingerprint", sa.LargeBinary(), nullable=False),
        sa.Column("run_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.PrimaryKeyConstraint("digest", name=op.f("idempotency_keys_pkey")),
    )
    op.create_index(
        op.f("idempotency_keys_created_at_idx"), "idempotency_keys", ["created_at"], unique=False
    )
    op.create_table(
        "key_changes",
        sa.Column("number", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("flow_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("number", name=op.f("key_changes_pkey")),
    )
    op.create_index(op.f("key_changes_flow_id_idx"), "key_changes", ["flow_id"], unique=False)
    op.create_table(
        "large_values",
        sa.Column("run_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("value", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "number", name=op.f("large_values_pkey")),
    )
    op.create_table(
        "open_runs",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("tenant_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("flow_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("position", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("priority", sa.SmallInteger(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("gated", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column("key", sa.LargeBinary(), nullable=True),
        sa.Column("signals", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("lease", sa.BigInteger(), nullable=True),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("crashes", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("cancel", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column("progress", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("open_runs_pkey")),
    )
    op.create_index(
        "open_runs_blocked_idx",
        "open_runs",
        ["flow_id", "key", "position"],
        unique=False,
        postgresql_where=sa.text("state = 'blocked'"),
    )
    op.create_index(
        op.f("open_runs_due_at_idx"),
        "open_runs",
        ["due_at"],
        unique=False,
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_index(op.f("open_runs_flow_id_id_idx"), "open_runs", ["flow_id", "id"], unique=False)
    op.create_index(
        "open_runs_held_idx",
        "open_runs",
        ["flow_id", sa.literal_column("(started_at IS NULL)"), "position"],
        unique=False,
        postgresql_where=sa.text("state = 'held'"),
    )
    op.create_index(
        "open_runs_key_idx",
        "open_runs",
        ["flow_id", "key"],
        unique=False,
        postgresql_where=sa.text("key IS NOT NULL AND state <> 'blocked'"),
    )
    op.create_index(
        "open_runs_slot_idx",
        "open_runs",
        ["flow_id"],
        unique=False,
        postgresql_where=sa.text("gated AND state IN ('ready', 'running')"),
    )
    op.create_index(
        op.f("open_runs_tenant_id_priority_position_idx"),
        "open_runs",
        ["tenant_id", "priority", "position"],
        unique=False,
        postgresql_where=sa.text("state = 'ready'"),
    )
    op.create_table(
        "rate_windows",
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("used", sa.Integer(), nullable=False),
        sa.Column("ends_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("rate_windows_pkey")),
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("solution_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("flow_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("version_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("parent_id", sa.Uuid(as_uuid=False), nullable=True),
        sa.Column("launchpad_id", sa.Uuid(as_uuid=False), nullable=True),
        sa.Column("queued_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("ended_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("attempt", sa.Integer(), server_default=sa.text("1"), nullable=False),
        sa.Column("unresolved", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("trigger", sa.String(), nullable=False),
        sa.Column("title", sa.String(), nullable=True),
        sa.Column("status", sa.String(), nullable=True),
        sa.Column("error", sa.LargeBinary(), nullable=True),
        sa.Column("response", sa.LargeBinary(), nullable=True),
        sa.Column("progress", sa.LargeBinary(), nullable=True),
        sa.Column("context", sa.LargeBinary(), nullable=False),
        sa.Column("payload", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("runs_pkey")),
    )
    op.create_index(op.f("runs_flow_id_id_idx"), "runs", ["flow_id", "id"], unique=False)
    op.create_index(
        op.f("runs_flow_id_status_id_idx"),
        "runs",
        ["flow_id", "status", "id"],
        unique=False,
        postgresql_where=sa.text("status <> 'success'"),
    )
    op.create_index(
        op.f("runs_launchpad_id_id_idx"),
        "runs",
        ["launchpad_id", "id"],
        unique=False,
        postgresql_where=sa.text("launchpad_id IS NOT NULL"),
    )
    op.create_index(
        op.f("runs_parent_id_id_idx"),
        "runs",
        ["parent_id", "id"],
        unique=False,
        postgresql_where=sa.text("parent_id IS NOT NULL"),
    )
    op.create_index(op.f("runs_solution_id_id_idx"), "runs", ["solution_id", "id"], unique=False)
    op.create_index(
        "runs_unresolved_idx",
        "runs",
        ["solution_id", "id"],
        unique=False,
        postgresql_where=sa.text("unresolved > 0"),
    )
    op.create_table(
        "signing_key",
        sa.Column("single", sa.Boolean(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("single", name=op.f("signing_key_pkey")),
    )
    op.create_table(
        "tenants",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("slug", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("tenants_pkey")),
        sa.UniqueConstraint("slug", name=op.f("tenants_slug_key")),
    )
    op.create_table(
        "trail",
        sa.Column("run_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("has_top", sa.Boolean(), nullable=False),
        sa.Column("has_failure", sa.Boolean(), nullable=False),
        sa.Column("entries", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "number", name=op.f("trail_pkey")),
    )
    op.create_index(
        op.f("trail_run_id_number_idx"),
        "trail",
        ["run_id", "number"],
        unique=False,
        postgresql_where=sa.text("number >= 64 AND (has_top OR has_failure)"),
    )
    op.create_table("uncounted_runs", sa.Column("id", sa.Uuid(as_uuid=False), nullable=False))
    op.create_table(
        "users",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("email", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("password_hash", sa.String(), nullable=True),
        sa.Column("platform_admin", sa.Boolean(), nullable=False),
        sa.Column("vouched_by", sa.Uuid(as_uuid=False), nullable=True),
        sa.Column("totp_secret", sa.LargeBinary(), nullable=True),
        sa.Column("totp_step", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column(
            "recovery_codes", sa.ARRAY(sa.String()), server_default=sa.text("'{}'"), nullable=False
        ),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("users_pkey")),
        sa.UniqueConstraint("email", name=op.f("users_email_key")),
    )
    op.create_table(
        "agent_accounts",
        sa.Column("calls", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("uncounted", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("unpriced", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("input_tokens", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("output_tokens", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("cost", sa.Numeric(), server_default=sa.text("0"), nullable=False),
        sa.Column("run_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("max_spend", sa.Numeric(), nullable=True),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("agent_accounts_run_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", name=op.f("agent_accounts_pkey")),
    )
    op.create_table(
        "ai_usage",
        sa.Column("solution_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("day", sa.DateTime(timezone=True), nullable=False),
        sa.Column("subject", sa.String(), nullable=False),
        sa.Column("launchpad", sa.String(), nullable=False),
        sa.Column("tenant_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("calls", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("uncounted", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("unpriced", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("input_tokens", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("output_tokens", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("cost", sa.Numeric(), server_default=sa.text("0"), nullable=False),
        sa.Column("model", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["tenant_id"], ["tenants.id"], name=op.f("ai_usage_tenant_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint(
            "solution_id", "day", "subject", "launchpad", "model", name=op.f("ai_usage_pkey")
        ),
    )
    op.create_index(
        op.f("ai_usage_tenant_id_day_idx"), "ai_usage", ["tenant_id", "day"], unique=False
    )
    op.create_table(
        "audit_entries",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("tenant_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column(
            "at", sa.DateTime(timezone=True), server_default=sa.text("clock_now()"), nullable=False
        ),
        sa.Column("actor", sa.String(), nullable=False),
        sa.Column("action", sa.String(), nullable=False),
        sa.Column("solution", sa.String(), nullable=False),
        sa.Column("target", sa.String(), nullable=False),
        sa.Column("details", sa.LargeBinary(), nullable=False),
        sa.Column("confirmed", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["tenant_id"],
            ["tenants.id"],
            name=op.f("audit_entries_tenant_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("audit_entries_pkey")),
    )
    op.create_index(
        op.f("audit_entries_tenant_id_action_id_idx"),
        "audit_entries",
        ["tenant_id", "action", "id"],
        unique=False,
    )
    op.create_index(
        op.f("audit_entries_tenant_id_id_idx"), "audit_entries", ["tenant_id", "id"], unique=False
    )
    op.create_table(
        "former_members",
        sa.Column("tenant_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("user_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("subject", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(
            ["tenant_id"],
            ["tenants.id"],
            name=op.f("former_members_tenant_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("former_members_user_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("tenant_id", "user_id", name=op.f("former_members_pkey")),
    )
    op.create_table(
        "forms",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("run_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("step", sa.String(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("sheet", sa.LargeBinary(), nullable=False),
        sa.Column("addressees", sa.ARRAY(sa.Text()), nullable=False),
        sa.Column("opened_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("answer", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("forms_run_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("forms_pkey")),
    )
    op.create_index(
        op.f("forms_addressees_idx"),
        "forms",
        ["addressees"],
        unique=False,
        postgresql_using="gin",
        postgresql_where=sa.text("state = 'open'"),
    )
    op.create_index(
        op.f("forms_run_id_id_idx"),
        "forms",
        ["run_id", "id"],
        unique=False,
        postgresql_where=sa.text("state IN ('queued', 'next', 'open')"),
    )
    op.create_index(op.f("forms_run_id_key_idx"), "forms", ["run_id", "key"], unique=False)
    op.create_table(
        "late_writes",
        sa.Column("run_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("late_writes_run_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", name=op.f("late_writes_pkey")),
    )
    op.create_index(op.f("late_writes_due_at_idx"), "late_writes", ["due_at"], unique=False)
    op.create_table(
        "linked_turns",
        sa.Column("run_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("parent_run_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("payload", sa.LargeBinary(), nullable=False),
        sa.Column("context", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("linked_turns_run_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "parent_run_id", name=op.f("linked_turns_pkey")),
    )
    op.create_index(
        op.f("linked_turns_parent_run_id_idx"), "linked_turns", ["parent_run_id"], unique=False
    )
    op.create_table(
        "members",
        sa.Column("tenant_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("user_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("role", sa.String(), nullable=False),
        sa.Column("limits", sa.JSON(), server_default="{}", nullable=False),
        sa.Column("subject", sa.String(), nullable=True),
        sa.Column("provider_only", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.ForeignKeyConstraint(
            ["tenant_id"], ["tenants.id"], name=op.f("members_tenant_id_fkey"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("members_user_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("tenant_id", "user_id", name=op.f("members_pkey")),
    )
    op.create_index(op.f("members_user_id_idx"), "members", ["user_id"], unique=False)
    op.create_table(
        "production_failures",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("run_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("failed_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("error", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(
            ["run_id"],
            ["runs.id"],
            name=op.f("production_failures_run_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("production_failures_pkey")),
    )
    op.create_index(
        op.f("production_failures_run_id_idx"), "production_failures", ["run_id"], unique=False
    )
    op.create_table(
        "quotas",
        sa.Column("tenant_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("executing", sa.Integer(), nullable=True),
        sa.Column("queued", sa.Integer(), nullable=True),
        sa.Column("storage", sa.BigInteger(), nullable=True),
        sa.Column("ai_spend", sa.Numeric(), nullable=True),
        sa.Column("storage_full", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column(
            "changed_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.Column("claims", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.ForeignKeyConstraint(
            ["tenant_id"], ["tenants.id"], name=op.f("quotas_tenant_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("tenant_id", name=op.f("quotas_pkey")),
    )
    op.create_index(op.f("quotas_changed_at_idx"), "quotas", ["changed_at"], unique=False)
    op.create_table(
        "run_usage",
        sa.Column("solution_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("day", sa.DateTime(timezone=True), nullable=False),
        sa.Column("subject", sa.String(), nullable=False),
        sa.Column("launchpad", sa.String(), nullable=False),
        sa.Column("tenant_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("runs", sa.BigInteger(), nullable=False),
        sa.Column("steps", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["tenant_id"], ["tenants.id"], name=op.f("run_usage_tenant_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint(
            "solution_id", "day", "subject", "launchpad", name=op.f("run_usage_pkey")
        ),
    )
    op.create_table(
        "sign_in_providers",
        sa.Column("tenant_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("issuer", sa.String(), nullable=False),
        sa.Column("client_id", sa.String(), nullable=False),
        sa.Column("client_secret", sa.LargeBinary(), nullable=False),
        sa.Column("domains", sa.ARRAY(sa.String()), nullable=False),
        sa.Column("join_role", sa.String(), nullable=False),
        sa.Column("required", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["tenant_id"],
            ["tenants.id"],
            name=op.f("sign_in_providers_tenant_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("tenant_id", name=op.f("sign_in_providers_pkey")),
    )
    op.create_table(
        "signals",
        sa.Column("run_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("value", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("signals_run_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "name", name=op.f("signals_pkey")),
    )
    op.create_table(
        "solutions",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("tenant_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("slug", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.ForeignKeyConstraint(
            ["tenant_id"], ["tenants.id"], name=op.f("solutions_tenant_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("solutions_pkey")),
        sa.UniqueConstraint("tenant_id", "slug", name=op.f("solutions_tenant_id_slug_key")),
    )
    op.create_table(
        "storage_use",
        sa.Column("tenant_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("files", sa.BigInteger(), nullable=False),
        sa.Column("fact_bases", sa.BigInteger(), nullable=False),
        sa.Column("runs", sa.BigInteger(), nullable=False),
        sa.Column(
            "measured_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.ForeignKeyConstraint(
            ["tenant_id"],
            ["tenants.id"],
            name=op.f("storage_use_tenant_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("tenant_id", name=op.f("storage_use_pkey")),
    )
    op.create_table(
        "alert_addresses",
        sa.Column("solution_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("emails", sa.ARRAY(sa.Text()), nullable=False),
        sa.ForeignKeyConstraint(
            ["solution_id"],
            ["solutions.id"],
            name=op.f("alert_addresses_solution_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("solution_id", name=op.f("alert_addresses_pkey")),
    )
    op.create_table(
        "api_tokens",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("tenant_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("solution_id", sa.Uuid(as_uuid=False), nullable=True),
        sa.Column("user_id", sa.Uuid(as_uuid=False), nullable=True),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("role", sa.String(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("last_used_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["solution_id"],
            ["solutions.id"],
            name=op.f("api_tokens_solution_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["tenant_id", "user_id"],
            ["members.tenant_id", "members.user_id"],
            name=op.f("api_tokens_tenant_id_user_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["tenant_id"],
            ["tenants.id"],
            name=op.f("api_tokens_tenant_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("api_tokens_pkey")),
        sa.UniqueConstraint("digest", name=op.f("api_tokens_digest_key")),
    )
    op.create_index(op.f("api_tokens_tenant_id_idx"), "api_tokens", ["tenant_id"], unique=False)
    op.create_table(
        "bots",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("solution_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("slug", sa.String(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.Column("type", sa.String(), nullable=False),
        sa.Column("settings", sa.LargeBinary(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.Column(
            "edited_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.Column("edited_by", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["solution_id"],
            ["solutions.id"],
            name=op.f("bots_solution_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("bots_pkey")),
        sa.UniqueConstraint("solution_id", "slug", name=op.f("bots_solution_id_slug_key")),
    )
    op.create_table(
        "connections",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("solution_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("slug", sa.String(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.Column("type", sa.String(), nullable=False),
        sa.Column("settings", sa.LargeBinary(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.Column("token", sa.LargeBinary(), nullable=True),
        sa.Column("refreshing_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column("turns", sa.BigInteger(), nullable=False),
        sa.Column("queue_ends_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column(
            "edited_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.Column("edited_by", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["solution_id"],
            ["solutions.id"],
            name=op.f("connections_solution_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("connections_pkey")),
        sa.UniqueConstraint("solution_id", "slug", name=op.f("connections_solution_id_slug_key")),
    )
    op.create_table(
        "fact_bases",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("solution_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("slug", sa.String(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.Column("database", sa.String(), nullable=False),
        sa.Column("sealed_reader", sa.LargeBinary(), nullable=False),
        sa.Column("sealed_writer", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["database"], ["fact_databases.name"], name=op.f("fact_bases_database_fkey")
        ),
        sa.ForeignKeyConstraint(
            ["solution_id"],
            ["solutions.id"],
            name=op.f("fact_bases_solution_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("fact_bases_pkey")),
        sa.UniqueConstraint("database", name=op.f("fact_bases_database_key")),
        sa.UniqueConstraint("solution_id", "slug", name=op.f("fact_bases_solution_id_slug_key")),
    )
    op.create_table(
        "file_stores",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("solution_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("slug", sa.String(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.Column("connection", sa.String(), nullable=True),
        sa.Column("prefix", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["solution_id"],
            ["solutions.id"],
            name=op.f("file_stores_solution_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("file_stores_pkey")),
        sa.UniqueConstraint("solution_id", "slug", name=op.f("file_stores_solution_id_slug_key")),
    )
    op.create_table(
        "flows",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("solution_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("slug", sa.String(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("name_key", sa.String(), nullable=False),
        sa.Column("draft", sa.LargeBinary(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column(
            "edited_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.Column("edited_by", sa.String(), nullable=False),
        sa.Column("deployed_id", sa.Uuid(as_uuid=False), nullable=True),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.Column("paused", sa.Boolean(), nullable=False),
        sa.Column("max_concurrent", sa.Integer(), nullable=True),
        sa.Column("listens_to", sa.String(), nullable=True),
        sa.Column("stamp", sa.Integer(), nullable=False),
        sa.Column("hook_address", sa.String(), nullable=False),
        sa.Column("hook_secret", sa.LargeBinary(), nullable=False),
        sa.Column("form_address", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["solution_id"],
            ["solutions.id"],
            name=op.f("flows_solution_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("flows_pkey")),
        sa.UniqueConstraint("form_address", name=op.f("flows_form_address_key")),
        sa.UniqueConstraint("hook_address", name=op.f("flows_hook_address_key")),
        sa.UniqueConstraint("solution_id", "id", name=op.f("flows_solution_id_id_key")),
        sa.UniqueConstraint("solution_id", "name_key", name=op.f("flows_solution_id_name_key_key")),
        sa.UniqueConstraint("solution_id", "slug", name=op.f("flows_solution_id_slug_key")),
    )
    op.create_index(
        op.f("flows_solution_id_listens_to_idx"),
        "flows",
        ["solution_id", "listens_to"],
        unique=False,
        postgresql_where=sa.text("listens_to IS NOT NULL"),
    )
    op.create_table(
        "form_links",
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("form_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("email", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["form_id"], ["forms.id"], name=op.f("form_links_form_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("digest", name=op.f("form_links_pkey")),
    )
    op.create_index(op.f("form_links_form_id_idx"), "form_links", ["form_id"], unique=False)
    op.create_table(
        "identities",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("solution_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("slug", sa.String(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("sign_in_flow", sa.String(), nullable=True),
        sa.Column("email_links", sa.Boolean(), nullable=False),
        sa.Column("return_urls", sa.ARRAY(sa.Text()), nullable=False),
        sa.Column("issuer", sa.String(), nullable=True),
        sa.Column("client_id", sa.String(), nullable=False),
        sa.Column("client_secret", sa.LargeBinary(), nullable=True),
        sa.Column("trouble", sa.String(), nullable=True),
        sa.Column("trouble_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("trouble_run", sa.Uuid(as_uuid=False), nullable=True),
        sa.ForeignKeyConstraint(
            ["solution_id"],
            ["solutions.id"],
            name=op.f("identities_solution_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("identities_pkey")),
        sa.UniqueConstraint("solution_id", "slug", name=op.f("identities_solution_id_slug_key")),
    )
    op.create_table(
        "integrations",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("solution_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("slug", sa.String(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.Column("title", sa.String(), nullable=False),
        sa.Column("url", sa.String(), nullable=False),
        sa.Column("operations", sa.Integer(), nullable=False),
        sa.Column("chosen", sa.Integer(), nullable=False),
        sa.Column("skipped", sa.LargeBinary(), nullable=False),
        sa.Column(
            "edited_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.Column("edited_by", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["solution_id"],
            ["solutions.id"],
            name=op.f("integrations_solution_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("integrations_pkey")),
        sa.UniqueConstraint("solution_id", "slug", name=op.f("integrations_solution_id_slug_key")),
    )
    op.create_table(
        "invitations",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("tenant_id", sa.Uuid(as_uuid=False), nullable=True),
        sa.Column("email", sa.String(), nullable=True),
        sa.Column("role", sa.String(), nullable=False),
        sa.Column("limits", sa.JSON(), server_default="{}", nullable=False),
        sa.Column("invited_by", sa.Uuid(as_uuid=False), nullable=True),
        sa.Column("passed_on", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["tenant_id", "invited_by"],
            ["members.tenant_id", "members.user_id"],
            name=op.f("invitations_tenant_id_invited_by_fkey"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["tenant_id"],
            ["tenants.id"],
            name=op.f("invitations_tenant_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("invitations_pkey")),
        sa.UniqueConstraint("digest", name=op.f("invitations_digest_key")),
        sa.UniqueConstraint("tenant_id", "email", name=op.f("invitations_tenant_id_email_key")),
    )
    op.create_table(
        "launchpads",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("solution_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("slug", sa.String(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("description", sa.String(), nullable=False),
        sa.Column("identity", sa.String(), nullable=True),
        sa.Column("key_digest", sa.LargeBinary(), nullable=False),
        sa.Column(
            "key_made_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.ForeignKeyConstraint(
            ["solution_id"],
            ["solutions.id"],
            name=op.f("launchpads_solution_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("launchpads_pkey")),
        sa.UniqueConstraint("key_digest", name=op.f("launchpads_key_digest_key")),
        sa.UniqueConstraint("solution_id", "slug", name=op.f("launchpads_solution_id_slug_key")),
    )
    op.create_table(
        "notice_preferences",
        sa.Column("user_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("solution_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("email", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["solution_id"],
            ["solutions.id"],
            name=op.f("notice_preferences_solution_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["user_id"],
            ["users.id"],
            name=op.f("notice_preferences_user_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("user_id", "solution_id", name=op.f("notice_preferences_pkey")),
    )
    op.create_table(
        "notices",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("user_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("solution_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("run_id", sa.Uuid(as_uuid=False), nullable=True),
        sa.Column("source", sa.String(), nullable=False),
        sa.Column("level", sa.String(), nullable=False),
        sa.Column("message", sa.String(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.Column("read_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["solution_id"],
            ["solutions.id"],
            name=op.f("notices_solution_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("notices_user_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("notices_pkey")),
    )
    op.create_index(op.f("notices_created_at_idx"), "notices", ["created_at"], unique=False)
    op.create_index(
        op.f("notices_user_id_solution_id_id_idx"),
        "notices",
        ["user_id", "solution_id", "id"],
        unique=False,
    )
    op.create_table(
        "notification_groups",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("solution_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("slug", sa.String(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.Column("recipients", sa.ARRAY(sa.Text()), nullable=False),
        sa.ForeignKeyConstraint(
            ["solution_id"],
            ["solutions.id"],
            name=op.f("notification_groups_solution_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("notification_groups_pkey")),
        sa.UniqueConstraint(
            "solution_id", "slug", name=op.f("notification_groups_solution_id_slug_key")
        ),
    )
    op.create_table(
        "personal_secrets",
        sa.Column("tenant_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("user_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("value", sa.LargeBinary(), nullable=False),
        sa.Column("hosts", sa.ARRAY(sa.String()), nullable=False),
        sa.Column(
            "edited_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.ForeignKeyConstraint(
            ["tenant_id", "user_id"],
            ["members.tenant_id", "members.user_id"],
            name=op.f("personal_secrets_tenant_id_user_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("tenant_id", "user_id", "name", name=op.f("personal_secrets_pkey")),
    )
    op.create_table(
        "retentions",
        sa.Column("solution_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("days", sa.Integer(), nullable=False),
        sa.Column("changed", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["solution_id"],
            ["solutions.id"],
            name=op.f("retentions_solution_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("solution_id", name=op.f("retentions_pkey")),
    )
    op.create_index(
        op.f("retentions_changed_idx"),
        "retentions",
        ["changed"],
        unique=False,
        postgresql_where=sa.text("changed"),
    )
    op.create_table(
        "sign_ins",
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("user_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("tenant_id", sa.Uuid(as_uuid=False), nullable=True),
        sa.Column("browser", sa.String(), nullable=False),
        sa.Column("address", sa.String(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["tenant_id", "user_id"],
            ["members.tenant_id", "members.user_id"],
            name=op.f("sign_ins_tenant_id_user_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("sign_ins_user_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("digest", name=op.f("sign_ins_pkey")),
    )
    op.create_index(op.f("sign_ins_expires_at_idx"), "sign_ins", ["expires_at"], unique=False)
    op.create_index(op.f("sign_ins_user_id_idx"), "sign_ins", ["user_id"], unique=False)
    op.create_table(
        "unsent_mail",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("solution_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("run_id", sa.Uuid(as_uuid=False), nullable=True),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("reason", sa.String(), nullable=True),
        sa.Column("tries", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.Column("recipients", sa.String(), nullable=False),
        sa.Column("subject", sa.String(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["solution_id"],
            ["solutions.id"],
            name=op.f("unsent_mail_solution_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("unsent_mail_pkey")),
    )
    op.create_index(
        op.f("unsent_mail_due_at_idx"),
        "unsent_mail",
        ["due_at"],
        unique=False,
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_index(
        op.f("unsent_mail_solution_id_id_idx"), "unsent_mail", ["solution_id", "id"], unique=False
    )
    op.create_table(
        "variables",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("solution_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("slug", sa.String(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.Column("type", sa.String(), nullable=False),
        sa.Column("value", sa.LargeBinary(), nullable=True),
        sa.Column("secret", sa.Boolean(), nullable=False),
        sa.Column("required", sa.Boolean(), nullable=False),
        sa.Column("hosts", sa.ARRAY(sa.String()), nullable=False),
        sa.Column("description", sa.String(), nullable=False),
        sa.Column(
            "edited_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.Column("edited_by", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["solution_id"],
            ["solutions.id"],
            name=op.f("variables_solution_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("variables_pkey")),
        sa.UniqueConstraint("solution_id", "slug", name=op.f("variables_solution_id_slug_key")),
    )
    op.create_table(
        "agents",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("solution_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("slug", sa.String(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.Column("flow_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("draft", sa.LargeBinary(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column(
            "edited_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.Column("edited_by", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["flow_id"], ["flows.id"], name=op.f("agents_flow_id_fkey"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["solution_id"],
            ["solutions.id"],
            name=op.f("agents_solution_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("agents_pkey")),
        sa.UniqueConstraint("flow_id", name=op.f("agents_flow_id_key")),
        sa.UniqueConstraint("solution_id", "slug", name=op.f("agents_solution_id_slug_key")),
    )
    op.create_table(
        "alert_bursts",
        sa.Column("flow_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("seconds", sa.Integer(), nullable=False),
        sa.Column("count", sa.Integer(), nullable=False),
        sa.Column("samples", sa.ARRAY(sa.Text()), nullable=False),
        sa.ForeignKeyConstraint(
            ["flow_id"], ["flows.id"], name=op.f("alert_bursts_flow_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("flow_id", "kind", name=op.f("alert_bursts_pkey")),
    )
    op.create_index(op.f("alert_bursts_due_at_idx"), "alert_bursts", ["due_at"], unique=False)
    op.create_table(
        "connection_turns",
        sa.Column("connection_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("place", sa.Integer(), nullable=False),
        sa.Column("free_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["connection_id"],
            ["connections.id"],
            name=op.f("connection_turns_connection_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("connection_id", "place", name=op.f("connection_turns_pkey")),
    )
    op.create_table(
        "counted_runs",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("flow_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("ending", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["flow_id"], ["flows.id"], name=op.f("counted_runs_flow_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("counted_runs_pkey")),
    )
    op.create_index(op.f("counted_runs_flow_id_idx"), "counted_runs", ["flow_id"], unique=False)
    op.create_table(
        "endpoints",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("solution_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("slug", sa.String(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.Column("flow_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("identity", sa.String(), nullable=True),
        sa.Column("definition", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["solution_id", "flow_id"],
            ["flows.solution_id", "flows.id"],
            name=op.f("endpoints_solution_id_flow_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["solution_id"],
            ["solutions.id"],
            name=op.f("endpoints_solution_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("endpoints_pkey")),
        sa.UniqueConstraint("solution_id", "slug", name=op.f("endpoints_solution_id_slug_key")),
    )
    op.create_index(op.f("endpoints_flow_id_idx"), "endpoints", ["flow_id"], unique=False)
    op.create_table(
        "expected_successes",
        sa.Column("flow_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("seconds", sa.Float(), nullable=False),
        sa.Column("since", sa.DateTime(timezone=True), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["flow_id"],
            ["flows.id"],
            name=op.f("expected_successes_flow_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("flow_id", name=op.f("expected_successes_pkey")),
    )
    op.create_index(
        op.f("expected_successes_due_at_idx"), "expected_successes", ["due_at"], unique=False
    )
    op.create_table(
        "file_moves",
        sa.Column("run_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("path", sa.String(), nullable=False),
        sa.Column("store_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("version", sa.String(), nullable=False),
        sa.Column("now_path", sa.String(), nullable=False),
        sa.Column("now_version", sa.String(), nullable=False),
        sa.Column("next_path", sa.String(), nullable=True),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("failures", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("file_moves_run_id_fkey"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["store_id"],
            ["file_stores.id"],
            name=op.f("file_moves_store_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("run_id", "path", name=op.f("file_moves_pkey")),
    )
    op.create_index(op.f("file_moves_due_at_idx"), "file_moves", ["due_at"], unique=False)
    op.create_index(
        op.f("file_moves_store_id_path_idx"), "file_moves", ["store_id", "path"], unique=False
    )
    op.create_table(
        "file_origins",
        sa.Column("store_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("path", sa.String(), nullable=False),
        sa.Column("version", sa.String(), nullable=False),
        sa.Column("context", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["store_id"],
            ["file_stores.id"],
            name=op.f("file_origins_store_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("store_id", "path", name=op.f("file_origins_pkey")),
    )
    op.create_table(
        "file_sightings",
        sa.Column("flow_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("store_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("path", sa.String(), nullable=False),
        sa.Column("version", sa.String(), nullable=False),
        sa.Column("since", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["flow_id"], ["flows.id"], name=op.f("file_sightings_flow_id_fkey"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["store_id"],
            ["file_stores.id"],
            name=op.f("file_sightings_store_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("flow_id", "store_id", "path", name=op.f("file_sightings_pkey")),
    )
    op.create_table(
        "file_watches",
        sa.Column("flow_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column(
            "due_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.Column("failures", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.ForeignKeyConstraint(
            ["flow_id"], ["flows.id"], name=op.f("file_watches_flow_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("flow_id", name=op.f("file_watches_pkey")),
    )
    op.create_table(
        "flow_links",
        sa.Column("flow_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("slug", sa.String(), nullable=False),
        sa.Column("calls", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["flow_id"], ["flows.id"], name=op.f("flow_links_flow_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("flow_id", "kind", "slug", "calls", name=op.f("flow_links_pkey")),
    )
    op.create_table(
        "flow_versions",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("solution_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("flow_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("number", sa.Integer(), nullable=True),
        sa.Column("document", sa.LargeBinary(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.Column("created_by", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["solution_id", "flow_id"],
            ["flows.solution_id", "flows.id"],
            name=op.f("flow_versions_solution_id_flow_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("flow_versions_pkey")),
        sa.UniqueConstraint("flow_id", "number", name=op.f("flow_versions_flow_id_number_key")),
    )
    op.create_table(
        "identity_domains",
        sa.Column("identity_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("domain", sa.String(), nullable=False),
        sa.Column("challenge", sa.String(), nullable=False),
        sa.Column("verified_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["identity_id"],
            ["identities.id"],
            name=op.f("identity_domains_identity_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("identity_id", "domain", name=op.f("identity_domains_pkey")),
    )
    op.create_table(
        "identity_links",
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("identity_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("email", sa.String(), nullable=False),
        sa.Column("onward", sa.String(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["identity_id"],
            ["identities.id"],
            name=op.f("identity_links_identity_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("digest", name=op.f("identity_links_pkey")),
    )
    op.create_index(
        op.f("identity_links_identity_id_idx"), "identity_links", ["identity_id"], unique=False
    )
    op.create_table(
        "identity_members",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("identity_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("email", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("tags", sa.ARRAY(sa.Text()), nullable=False),
        sa.Column("issuer", sa.String(), nullable=True),
        sa.Column("subject", sa.String(), nullable=True),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.Column("signed_in_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["identity_id"],
            ["identities.id"],
            name=op.f("identity_members_identity_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("identity_members_pkey")),
        sa.UniqueConstraint(
            "identity_id", "email", name=op.f("identity_members_identity_id_email_key")
        ),
        sa.UniqueConstraint(
            "identity_id",
            "issuer",
            "subject",
            name=op.f("identity_members_identity_id_issuer_subject_key"),
        ),
    )
    op.create_index(
        op.f("identity_members_tags_idx"),
        "identity_members",
        ["tags"],
        unique=False,
        postgresql_using="gin",
    )
    op.create_table(
        "identity_removals",
        sa.Column("identity_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["identity_id"],
            ["identities.id"],
            name=op.f("identity_removals_identity_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("identity_id", "digest", name=op.f("identity_removals_pkey")),
    )
    op.create_table(
        "integration_actions",
        sa.Column("integration_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("title", sa.String(), nullable=False),
        sa.Column("tag", sa.String(), nullable=False),
        sa.Column("chosen", sa.Boolean(), nullable=False),
        sa.Column("operation", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["integration_id"],
            ["integrations.id"],
            name=op.f("integration_actions_integration_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("integration_id", "name", name=op.f("integration_actions_pkey")),
    )
    op.create_table(
        "passed_over",
        sa.Column("flow_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("reason", sa.String(), nullable=False),
        sa.Column("count", sa.BigInteger(), nullable=False),
        sa.Column("last_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["flow_id"], ["flows.id"], name=op.f("passed_over_flow_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("flow_id", "reason", name=op.f("passed_over_pkey")),
    )
    op.create_table(
        "planned_times",
        sa.Column("flow_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["flow_id"], ["flows.id"], name=op.f("planned_times_flow_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("flow_id", name=op.f("planned_times_pkey")),
    )
    op.create_index(op.f("planned_times_due_at_idx"), "planned_times", ["due_at"], unique=False)
    op.create_table(
        "roll_ups",
        sa.Column("flow_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("start", sa.DateTime(timezone=True), nullable=False),
        sa.Column("statuses", sa.ARRAY(sa.Integer()), nullable=False),
        sa.Column("figures", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["flow_id"], ["flows.id"], name=op.f("roll_ups_flow_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("flow_id", "width", "start", name=op.f("roll_ups_pkey")),
    )
    op.create_table(
        "run_spans",
        sa.Column("flow_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("hour", sa.Integer(), nullable=False),
        sa.Column("version_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("trigger", sa.String(), nullable=False),
        sa.Column("status", sa.String(), nullable=False),
        sa.Column("solution_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("first_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("last_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.ForeignKeyConstraint(
            ["flow_id"], ["flows.id"], name=op.f("run_spans_flow_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint(
            "flow_id", "hour", "version_id", "trigger", "status", name=op.f("run_spans_pkey")
        ),
    )
    op.create_index(
        op.f("run_spans_solution_id_hour_idx"), "run_spans", ["solution_id", "hour"], unique=False
    )
    op.create_table(
        "saved_queries",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("solution_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("slug", sa.String(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.Column("fact_base_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("sql", sa.String(), nullable=False),
        sa.Column("role", sa.String(), nullable=False),
        sa.Column("description", sa.String(), nullable=False),
        sa.Column(
            "edited_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_now()"),
            nullable=False,
        ),
        sa.Column("edited_by", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["fact_base_id"],
            ["fact_bases.id"],
            name=op.f("saved_queries_fact_base_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["solution_id"],
            ["solutions.id"],
            name=op.f("saved_queries_solution_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("saved_queries_pkey")),
        sa.UniqueConstraint("solution_id", "slug", name=op.f("saved_queries_solution_id_slug_key")),
    )
    op.create_index(
        op.f("saved_queries_fact_base_id_idx"), "saved_queries", ["fact_base_id"], unique=False
    )
    op.create_table(
        "state_values",
        sa.Column("solution_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("test", sa.Boolean(), nullable=False),
        sa.Column("owner_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("flow_id", sa.Uuid(as_uuid=False), nullable=True),
        sa.Column("value", sa.LargeBinary(), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("run_id", sa.Uuid(as_uuid=False), nullable=True),
        sa.ForeignKeyConstraint(
            ["flow_id"], ["flows.id"], name=op.f("state_values_flow_id_fkey"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["solution_id"],
            ["solutions.id"],
            name=op.f("state_values_solution_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint(
            "solution_id", "test", "owner_id", "key", name=op.f("state_values_pkey")
        ),
    )
    op.create_index(op.f("state_values_flow_id_idx"), "state_values", ["flow_id"], unique=False)
    op.create_table(
        "viewports",
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("flow_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("title", sa.String(), nullable=False),
        sa.Column("html", sa.LargeBinary(), nullable=False),
        sa.Column("file", sa.LargeBinary(), nullable=True),
        sa.Column("version_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["flow_id"], ["flows.id"], name=op.f("viewports_flow_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("digest", name=op.f("viewports_pkey")),
    )
    op.create_index(op.f("viewports_expires_at_idx"), "viewports", ["expires_at"], unique=False)
    op.create_index(op.f("viewports_flow_id_idx"), "viewports", ["flow_id"], unique=False)
    op.create_table(
        "identity_sign_ins",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=True),
        sa.Column("member_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("method", sa.String(), nullable=False),
        sa.Column("proposed", sa.ARRAY(sa.Text()), nullable=True),
        sa.Column("tagged", sa.Boolean(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["member_id"],
            ["identity_members.id"],
            name=op.f("identity_sign_ins_member_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("identity_sign_ins_pkey")),
        sa.UniqueConstraint("digest", name=op.f("identity_sign_ins_digest_key")),
    )
    op.create_index(
        op.f("identity_sign_ins_expires_at_idx"), "identity_sign_ins", ["expires_at"], unique=False
    )
    op.create_index(
        op.f("identity_sign_ins_member_id_idx"), "identity_sign_ins", ["member_id"], unique=False
    )
    op.create_table(
        "launchpad_endpoints",
        sa.Column("launchpad_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("endpoint_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.ForeignKeyConstraint(
            ["endpoint_id"],
            ["endpoints.id"],
            name=op.f("launchpad_endpoints_endpoint_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["launchpad_id"],
            ["launchpads.id"],
            name=op.f("launchpad_endpoints_launchpad_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint(
            "launchpad_id", "endpoint_id", name=op.f("launchpad_endpoints_pkey")
        ),
    )
    op.create_index(
        op.f("launchpad_endpoints_endpoint_id_idx"),
        "launchpad_endpoints",
        ["endpoint_id"],
        unique=False,
    )
    op.create_table(
        "launchpad_starts",
        sa.Column("run_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("member_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("endpoint_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.ForeignKeyConstraint(
            ["endpoint_id"],
            ["endpoints.id"],
            name=op.f("launchpad_starts_endpoint_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["member_id"],
            ["identity_members.id"],
            name=op.f("launchpad_starts_member_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("launchpad_starts_run_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", name=op.f("launchpad_starts_pkey")),
    )
    op.create_index(
        op.f("launchpad_starts_endpoint_id_idx"), "launchpad_starts", ["endpoint_id"], unique=False
    )
    op.create_index(
        op.f("launchpad_starts_member_id_run_id_idx"),
        "launchpad_starts",
        ["member_id", "run_id"],
        unique=False,
    )
