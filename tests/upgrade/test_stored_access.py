"""What 0.1.0 stored about access gives nobody more after the upgrade."""

import json

from alembic import command
from alembic.config import Config
from sqlalchemy import NullPool

from headrace.base.database import migration_engine
from headrace.deploy.migrations.versions import initial
from headrace.deploy.schema import MIGRATIONS, migrate
from tests.support.servers import block_on, new_database, query

STORED = """
DO $$ DECLARE
    made uuid := gen_random_uuid(); own uuid := gen_random_uuid(); kim uuid := gen_random_uuid();
BEGIN
INSERT INTO tenants (id, slug, name) VALUES (made, 'made', ''), (own, 'signed-up', '');
INSERT INTO solutions (id, tenant_id, slug, name) VALUES (gen_random_uuid(), made, 'hr', '');
INSERT INTO users (id, email, name, platform_admin) VALUES (kim, 'kim@example.com', '', false);
INSERT INTO members (tenant_id, user_id, role, limits) VALUES (made, kim, 'admin', '{"*": "none"}');
INSERT INTO invitations (id, digest, tenant_id, email, role, expires_at)
SELECT gen_random_uuid(), email::bytea, made, email, 'viewer', now() + interval '1 day'
FROM unnest(ARRAY['kim@example.com', 'new@example.com']) email;
INSERT INTO audit_entries (id, tenant_id, at, actor, action, solution, target, details, confirmed)
SELECT gen_random_uuid(), tenant, now() + later::interval, 'kim@example.com', action, solution,
    target, '{}', true
FROM (VALUES (own, '0 s', 'join_tenant', '', ''),
    (made, '0 s', 'create_tenant', '', ''),
    (made, '1 s', 'join_tenant', '', ''),
    (made, '1 h', 'change_role', 'hr', 'kim@example.com'),
    (made, '1 h', 'create_token', 'hr', 'ci'),
    (made, '-1 h', 'save_variable', 'hr', 'of the deleted one'),
    (made, '1 h', 'save_variable', 'hr', 'of this one')
) entries (tenant, later, action, solution, target);
END $$
"""


async def first_release(url):
    def upgrade(connection):
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(config, initial.revision)

    async with migration_engine(url, poolclass=NullPool).begin() as connection:
        await connection.run_sync(upgrade)


def test_roles_stay_and_audit_entries_and_private_hosts_only_narrow(servers):
    block_on(first_release(url := new_database(servers["postgres"])))
    query(url, STORED)
    block_on(migrate(url))

    def column(sql):
        return [row[0] for row in query(url, sql)]

    ((role, limits),) = query(url, "SELECT role, limits FROM members")
    assert (role, json.loads(limits)) == ("admin", {"*": "none"})
    assert column("SELECT email FROM invitations") == ["new@example.com"]
    assert column("SELECT target FROM audit_entries WHERE within_id IS NOT NULL") == ["of this one"]
    trusted = "SELECT slug FROM tenants JOIN quotas ON tenant_id = id WHERE server_hosts"
    assert column(trusted) == ["made"]
