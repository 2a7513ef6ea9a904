"""The database's schema: every table, and the migrations that build them."""

import asyncio
import re
import subprocess
import sys
from pathlib import Path

import asyncpg
from sqlalchemy import Connection, NullPool, text

from headrace.base.errors import Refusal
from headrace.tenants.columns import tables as tables
from headrace.tenants.database import sessions_for

MIGRATIONS = Path(__file__).parent / "migrations"
RESTORING = "restore_under_way"
"""A table that exists from the start of a restore to its end."""


def _upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    connection.execute(text("SELECT pg_advisory_xact_lock(hashtext('headrace migration'))"))
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS))
    try:
        command.upgrade(config, "head")
    except CommandError as fault:
        raise Refusal(f"The database was made by another version of Headrace: {fault}") from None


def revisions(field: str = "revision") -> set[str]:
    """Read from the files, because Alembic is slow to load and large."""
    texts = "".join(path.read_text() for path in (MIGRATIONS / "versions").glob("*.py"))
    return set(re.findall(rf'^{field} = "(\w+)"', texts, re.MULTILINE))


async def has_table(connection: "asyncpg.Connection[asyncpg.Record]", name: str) -> bool:
    return bool(await connection.fetchval("SELECT to_regclass($1) IS NOT NULL", name))


async def is_current(url: str) -> bool:
    connection = await asyncpg.connect(url)
    try:
        if await has_table(connection, RESTORING):
            message = "A restore into this database has not finished."
            raise Refusal(f"{message} If it was interrupted, run `headrace admin restore` again.")
        if not await has_table(connection, "alembic_version"):
            return False
        stored = await connection.fetchval("SELECT version_num FROM alembic_version")
        return stored in revisions() - revisions("down_revision")
    finally:
        await connection.close()


async def upgrade(url: str) -> None:
    async with sessions_for(url, poolclass=NullPool).begin() as connection:
        await connection.run_sync(_upgrade)


async def migrate(url: str) -> None:
    if not await is_current(url):
        await upgrade(url)


def migrate_apart(url: str) -> None:
    """For a process that stays: a child does the work, and Alembic's memory goes with it."""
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
