from pathlib import Path

import asyncpg
import click
import uvloop

from headrace.base.errors import Refusal
from headrace.deploy.assembly import prepared
from headrace.deploy.backups.backup import take
from headrace.deploy.schema import is_current


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--without-key", is_flag=True, help="Leave out the key, which you keep elsewhere.")
def admin_backup(file: Path, without_key: bool) -> None:
    """Write the databases, the files and the key to one new zip file."""
    if file.exists():
        raise Refusal(f"{file} exists already. Name a new file.")
    with prepared(redis=False) as settings:
        if not uvloop.run(is_current(settings.database_url)):
            raise Refusal(
                "This database is empty or belongs to another version of Headrace. Give this "
                "command the server's own settings and version."
            )
        try:
            manifest = uvloop.run(take(settings, file, not without_key))
        except (OSError, asyncpg.PostgresError) as fault:
            raise Refusal(f"No backup was written: {fault}") from None
    click.echo(f"{file} holds the installation as of {manifest.taken_at}.")
    if manifest.unsaved:
        raise Refusal("\n".join(["It lacks these Fact Bases:", *manifest.unsaved.values()]))
