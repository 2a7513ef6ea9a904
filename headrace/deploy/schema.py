"""The database's schema: every table, and the migrations that build them."""

import asyncio
import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

import asyncpg
from sqlalchemy import Connection, NullPool, inspect, text
from sqlalchemy.exc import DBAPIError

from headrace.base.columns import tables as tables
from headrace.base.database import Executor, connected, count_other_processes, migration_engine
from headrace.base.errors import Conflict, Refusal

MIGRATIONS = Path(__file__).parent / "migrations"
RESTORING = "restore_under_way"
"""A table that exists from the start of a restore to its end."""
_EXISTING = text("""
SELECT string_agg(quote_ident(tablename), ', ') FROM pg_tables
WHERE schemaname = current_schema() AND tablename = ANY(:names)
""")


# After a migration, the database refuses any process of an older release that is still running.
# A process puts its schema revision in the `application_name` of its connections; 0.1.0 put none.
# Such a connection's writes fail, as does every statement that uses the clock, such as the check of
# a token or a sign-in. The process takes that for an outage, and answers 503.
_FUNCTIONS = "clock_now", "refuse_older_write", "require_current_release"

# IMMUTABLE holds for a connection until the next migration, which replaces all three functions and
# so discards the plans that use them. The check is thus made once, when a statement is planned.
_REQUIRE = """
CREATE OR REPLACE FUNCTION require_current_release() RETURNS boolean
IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('application_name') ~ '^headrace [0-9a-f]{{8}}( ({older}))?$' THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE =
            'A newer release of Headrace has upgraded this database. Stop this process.';
    END IF;
    RETURN true;
END $$"""
_CLOCK = """
CREATE OR REPLACE FUNCTION clock_now() RETURNS timestamptz STABLE
RETURN CASE WHEN require_current_release() THEN statement_timestamp() END"""
_REFUSE_WRITE = """
CREATE OR REPLACE FUNCTION refuse_older_write() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF {schema}.require_current_release() THEN RETURN NULL; END IF;
END $$"""
_TRIGGER = """
CREATE OR REPLACE TRIGGER refuse_older_write BEFORE INSERT OR UPDATE OR DELETE ON "{table}"
FOR EACH STATEMENT EXECUTE FUNCTION refuse_older_write()"""


def _refusing_statements(older: Iterable[str], schema: str, tables: Iterable[str]) -> list[str]:
    """The SQL that ends a migration. `older` are the revisions to refuse; `schema` is quoted."""
    return [
        _REQUIRE.format(older="|".join(sorted(older))),
        _CLOCK,
        _REFUSE_WRITE.format(schema=schema),
        *(_TRIGGER.format(table=table) for table in tables),
    ]


def _upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.migration import MigrationContext

    connection.execute(text("SELECT pg_advisory_xact_lock(hashtext('headrace migration'))"))
    stored = MigrationContext.configure(connection).get_current_revision()
    if stored == head():
        return
    if stored and stored not in revisions():
        raise Refusal(
            "The database was upgraded by another version of Headrace, newer than this one. "
            "Use that version, or restore a backup from before the upgrade."
        )
    _lock_tables(connection)
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS))
    command.upgrade(config, "head")
    schema = connection.execute(text("SELECT quote_ident(current_schema())")).scalar_one()
    # While its migration is being written, a new table is declared but does not exist.
    existing = sorted(tables().tables.keys() & inspect(connection).get_table_names())
    for statement in _refusing_statements(revisions("down_revision"), schema, existing):
        connection.exec_driver_sql(statement)


def _lock_tables(connection: Connection) -> None:
    """Lock every table up front, so that a deadlock with a running process can be retried."""
    names = connection.execute(_EXISTING, {"names": table_names()}).scalar()
    while names:
        try:
            with connection.begin_nested():
                connection.exec_driver_sql(f"LOCK TABLE {names}")
            return
        except DBAPIError as fault:
            if not isinstance(fault.orig and fault.orig.__cause__, asyncpg.DeadlockDetectedError):
                raise


def _find_in_migrations(pattern: str) -> set[str]:
    """Reads the files, because Alembic is slow to load and large."""
    texts = "".join(path.read_text() for path in (MIGRATIONS / "versions").glob("*.py"))
    return set(re.findall(pattern, texts, re.MULTILINE))


def revisions(field: str = "revision") -> set[str]:
    return _find_in_migrations(rf'^{field} = "(\w+)"')


def table_names() -> list[str]:
    """Return the tables of every release, including those that a migration has dropped."""
    return sorted({*tables().tables, *_find_in_migrations(r'drop_table\("(\w+)"')})


def functions() -> set[str]:
    return _find_in_migrations(r"CREATE (?:OR REPLACE )?FUNCTION (\w+)") | {*_FUNCTIONS}


def head() -> str:
    (newest,) = revisions() - revisions("down_revision")
    return newest


async def has_table(connection: "asyncpg.Connection[asyncpg.Record]", name: str) -> bool:
    return bool(await connection.fetchval("SELECT to_regclass($1) IS NOT NULL", name))


async def is_current(url: str) -> bool:
    async with connected(url) as connection:
        if await has_table(connection, RESTORING):
            message = "A restore into this database has not finished."
            raise Refusal(f"{message} If it was interrupted, run `headrace admin restore` again.")
        if not await has_table(connection, "alembic_version"):
            return False
        stored = await connection.fetchval("SELECT version_num FROM alembic_version")
        return bool(stored == head())


async def upgrade(url: str) -> None:
    async with migration_engine(url, poolclass=NullPool).begin() as connection:
        await connection.run_sync(_upgrade)


async def migrate(url: str) -> None:
    if not await is_current(url):
        await upgrade(url)


def migrate_in_subprocess(url: str) -> None:
    """Migrate without loading Alembic into a long-lived process."""
    if not asyncio.run(is_current(url)):
        command = [sys.executable, "-P", "-m", __name__]
        child = subprocess.run(command, input=url, text=True, stderr=subprocess.PIPE, check=False)
        if child.returncode:
            raise Refusal(child.stderr.strip() or "The migration was interrupted.")


if __name__ == "__main__":
    try:
        asyncio.run(upgrade(sys.stdin.read()))
    except Refusal as refusal:
        sys.exit(refusal.message)


async def refuse_if_running(on: Executor, because: str) -> None:
    if count := await count_other_processes(on):
        message = f"{count} Headrace process(es) use this database. Stop them first: {because}."
        raise Conflict(message, "still_running")
