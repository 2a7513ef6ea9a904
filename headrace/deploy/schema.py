"""The database's schema: every table, and the migrations that build them."""

import importlib
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, MetaData, NullPool, text
from sqlmodel import SQLModel

from headrace.base.errors import Refusal
from headrace.tenants.database import sessions_for

_PACKAGE = Path(__file__).parent.parent
MIGRATIONS = _PACKAGE / "deploy" / "migrations"


def tables() -> MetaData:
    """Tables are declared in modules named `tables`."""
    for path in sorted(_PACKAGE.rglob("tables.py")):
        importlib.import_module(".".join(path.relative_to(_PACKAGE.parent).with_suffix("").parts))
    return SQLModel.metadata


def _upgrade(connection: Connection) -> None:
    connection.execute(text("SELECT pg_advisory_xact_lock(hashtext('headrace migration'))"))
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS))
    try:
        command.upgrade(config, "head")
    except CommandError as fault:
        raise Refusal(f"The database was made by another version of Headrace: {fault}") from None


async def migrate(url: str) -> None:
    async with sessions_for(url, poolclass=NullPool).begin() as connection:
        await connection.run_sync(_upgrade)
