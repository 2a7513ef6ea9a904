"""The migrations form one chain, stay as released, and build the declared tables."""

import hashlib

import pytest
from sqlalchemy import Column, Integer, NullPool, Table

from headrace.base.database import migration_engine
from headrace.base.errors import Refusal
from headrace.deploy.schema import MIGRATIONS, migrate, revisions, tables
from scripts.write_migration import differences
from tests.support.servers import block_on, new_database, query

RELEASED = {"initial.py": "e52a2ee9b5b5df8801f2347d769d1c11a4b4fd7e990041bfaf28103f46cbd92a"}
"""The SHA-256 of every migration that is part of a release."""

CATALOGUE = """
SELECT concat_ws(' ', table_name, column_name, data_type, is_nullable, column_default, is_identity)
FROM information_schema.columns WHERE table_schema = 'public'
UNION SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'
UNION SELECT concat_ws(' ', conrelid::regclass, conname, pg_get_constraintdef(oid))
FROM pg_constraint WHERE connamespace = 'public'::regnamespace
"""
FUNCTIONS = """
SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = 'public'::regnamespace
ORDER BY prosqlbody IS NOT NULL, oid
"""


def described(url):
    return {line for (line,) in query(url, CATALOGUE) if "alembic_version" not in line}


async def declare(url):
    async with migration_engine(url, poolclass=NullPool).begin() as connection:
        await connection.run_sync(tables().create_all)


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_migration_never_changes(name):
    digest = hashlib.sha256((MIGRATIONS / "versions" / name).read_bytes()).hexdigest()
    assert digest == RELEASED[name], "Undo the edit, and run `make migration` for a new one."


def test_the_migrations_have_one_head():
    assert len(revisions() - revisions("down_revision")) == 1


def test_the_migrations_build_exactly_the_declared_tables(servers):
    migrated, declared = (new_database(servers["postgres"]) for _ in range(2))
    block_on(migrate(migrated))
    for (function,) in query(migrated, FUNCTIONS):
        query(declared, function)
    block_on(declare(declared))
    assert described(migrated) == described(declared) != set(), "Run `make migration`."
    advice = "`make migration` would repeat this. Spell an index's expression as PostgreSQL does."
    assert block_on(differences(migrated)).as_diffs() == [], advice


def test_a_migration_can_be_written_for_a_new_table(servers):
    table = Table("run_notes", tables(), Column("id", Integer, primary_key=True))
    try:
        found = block_on(differences(new_database(servers["postgres"]))).as_diffs()
    finally:
        tables().remove(table)
    assert [(change, added.name) for change, added in found] == [("add_table", "run_notes")]


def test_a_database_from_another_version_is_refused(servers):
    url = new_database(servers["postgres"])
    block_on(migrate(url))
    query(url, "UPDATE alembic_version SET version_num = 'later'")
    with pytest.raises(Refusal, match="another version of Headrace"):
        block_on(migrate(url))
