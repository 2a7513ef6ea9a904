"""Writes a new migration from the difference between the tables and the existing migrations.

    make migration NAME="add run notes"
    .venv/bin/python scripts/write_migration.py "add run notes"     # the same, without `make setup`

It starts a temporary PostgreSQL, migrates it, and lets Alembic compare it with the tables. With
`--empty`, it writes a migration even if they agree, for a change to stored data.

Read what it wrote. Alembic takes a rename for a drop and an add, and misses a change to a default,
a primary key, a check constraint or an index's condition; tests/deploy/test_schema.py finds those.
A new column needs a value for the existing rows.
"""

import argparse
import asyncio
import re
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path

from alembic.autogenerate import produce_migrations, render_python_code
from alembic.migration import MigrationContext
from sqlalchemy import NullPool, TypeDecorator

from headrace.base.database import migration_engine
from headrace.deploy.embedded import embedded
from headrace.deploy.schema import MIGRATIONS, migrate, revisions, tables

TEMPLATE = '''"""{title}."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "{revision}"
down_revision = "{head}"


def upgrade() -> None:
{body}
'''


def render_item(kind, item, context):
    """A migration names only SQLAlchemy's own types, because ours may change."""
    return f"sa.{item.impl!r}" if isinstance(item, TypeDecorator) else False


def compare(connection):
    context = MigrationContext.configure(connection)
    return produce_migrations(context, tables()).upgrade_ops


async def differences(url):
    await migrate(url)
    async with migration_engine(url, poolclass=NullPool).begin() as connection:
        return await connection.run_sync(compare)


def write(name, head, operations):
    code = render_python_code(operations, render_item=render_item)
    body = "\n".join(line for line in code.splitlines() if "###" not in line)
    slug = "_".join(re.findall("[a-z0-9]+", name.lower()))
    path = MIGRATIONS / "versions" / f"{len(revisions()) + 1:04}_{slug}.py"
    title = name[0].upper() + name[1:].rstrip(".")
    path.write_text(
        TEMPLATE.format(title=title, revision=secrets.token_hex(6), head=head, body=body)
    )
    for command in (["check", "--fix-only"], ["format"]):
        subprocess.run([sys.executable, "-m", "ruff", *command, "--quiet", path], check=True)
    return path


def main():
    parser = argparse.ArgumentParser(description="Write a new migration.")
    parser.add_argument("name", help='what it does, such as "add run notes"')
    parser.add_argument("--empty", action="store_true", help="even if no table has changed")
    arguments = parser.parse_args()
    if not re.fullmatch(r"[A-Za-z][\w ,.'-]*", arguments.name):
        parser.error('Name the migration in plain words: make migration NAME="add run notes"')
    head, *others = sorted(revisions() - revisions("down_revision"))
    if others:
        sys.exit(f"The migrations have several heads: {head}, {', '.join(others)}. Chain them.")
    with (
        tempfile.TemporaryDirectory() as folder,
        embedded(Path(folder), postgres=True, redis=False) as urls,
    ):
        operations = asyncio.run(differences(urls["postgres"]))
    if operations.is_empty() and not arguments.empty:
        sys.exit("The tables and the migrations agree. For an empty migration, add --empty.")
    print(write(arguments.name, head, operations))


if __name__ == "__main__":
    main()
