"""A release does no work on a database that a newer one has migrated, and restores none of its."""

import asyncio
import json
import shutil
from zipfile import ZipFile

import asyncpg
import httpx
import pytest

from headrace.base.errors import Refusal
from headrace.deploy import schema
from headrace.deploy.backups.restore import open_backup
from tests.support.api import refused
from tests.support.calls import call, paths
from tests.support.servers import block_on, new_database
from tests.support.waiting import until

NEXT_MIGRATION = """
revision = "next"
down_revision = "{head}"

def upgrade():
    pass
"""


@pytest.fixture
def migrate_further(tmp_path):
    """Migrates a database as the next release will."""
    migrations = shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations")
    (migrations / "versions" / "next.py").write_text(NEXT_MIGRATION.format(head=schema.head()))

    async def migrate(url):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(schema, "MIGRATIONS", migrations)
            await schema.migrate(url)

    return migrate


def test_a_running_process_stops_working_once_a_newer_one_migrates(
    new_site, receiver, migrate_further
):
    site = new_site()
    server, api = site.serve(), site.tenant()
    paying = api.publish(
        {"pay": call(f"{receiver.url}/pay", then="ship"), "ship": call(receiver.url)}
    )
    hook = api.publish({"it": {"type": "eval", "config": {"expression": 1}}}, "webhook")
    # Often enough for PostgreSQL to keep the statements' plans.
    assert {hook.deliver(wait=30).status_code for _ in range(8)} == {204}
    receiver.hold()
    paying.start()
    receiver.has(1)
    stored = "SELECT (SELECT count(*) FROM runs), (SELECT count(*) FROM trail)"
    before = site.sql(stored)

    block_on(migrate_further(site.settings.database_url))
    receiver.released.set()
    refused(hook.deliver(), 503, "unavailable")
    refused(api.put(f"{api.s}/variables/limit", json={"value": 1}), 503, "unavailable")
    assert httpx.get(f"{site.url}/healthz").json() == {"status": "old_release"}
    until(lambda: server.output.count("A newer release of Headrace has upgraded") >= 2)
    server.kill()
    assert (site.sql(stored), paths(receiver)) == (before, ["/pay"])

    restarted = site.start("worker")
    assert restarted.popen.wait(60) == 1 and "newer than this one" in restarted.output


def test_a_connection_of_the_first_release_is_refused(servers):
    async def attempt(url):
        await schema.migrate(url)
        named = {"application_name": "headrace 0123abcd"}
        connection = await asyncpg.connect(url, server_settings=named)
        reads = ["SELECT FROM api_tokens WHERE expires_at IS NULL OR expires_at > clock_now()"]
        for statement in reads + [f'DELETE FROM "{table}"' for table in schema.tables().tables]:
            with pytest.raises(asyncpg.ObjectNotInPrerequisiteStateError, match="newer release"):
                await connection.execute(statement)
        await connection.close()

    block_on(attempt(new_database(servers["postgres"])))


def test_a_migration_outlasts_a_deadlock_with_a_running_process(new_site, migrate_further):
    async def race(url):
        other = await asyncpg.connect(url)
        async with other.transaction():
            await other.execute("SET LOCAL deadlock_timeout = '1min'; SELECT FROM runs")
            migration = asyncio.create_task(migrate_further(url))
            waiting = "SELECT FROM pg_locks WHERE relation = 'runs'::regclass AND NOT granted"
            while not await other.fetch(waiting):
                assert not migration.done()
            for table in schema.tables().tables:
                await other.execute(f'SELECT FROM "{table}"')
        await other.close()
        await migration

    site = new_site()
    block_on(race(site.settings.database_url))
    assert site.sql("SELECT version_num FROM alembic_version")[0][0] == "next"


def test_a_backup_of_a_newer_release_is_refused(tmp_path):
    manifest = {"taken_at": "", "revision": "next", "schema": "", "key_check": "", "unsaved": {}}
    with ZipFile(path := tmp_path / "backup.zip", "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest))
    with pytest.raises(Refusal, match="made by a newer release"):
        open_backup(path)
