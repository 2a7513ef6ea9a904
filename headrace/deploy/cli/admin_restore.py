from pathlib import Path

import asyncpg
import click
import uvloop

from headrace.base.errors import Refusal
from headrace.deploy.assembly import prepared
from headrace.deploy.backups.restore import open_backup, restore


@click.command("restore")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--nothing-ran-since",
    is_flag=True,
    help="Every process was stopped before the backup, and none has run since.",
)
def admin_restore(file: Path, nothing_ran_since: bool) -> None:
    """Restore a backup into an empty installation, with no server running."""
    archive, manifest = open_backup(file)
    with archive, prepared(redis=False) as settings:
        try:
            restored = uvloop.run(restore(settings, archive, manifest, nothing_ran_since))
        except (OSError, asyncpg.PostgresError) as fault:
            raise Refusal(f"The restore stopped: {fault}. Mend that and run it again.") from None
    click.echo(f"Restored the installation as of {restored.taken_at}.")
    if caution := restored.caution:
        click.echo(f"{caution.runs} open run(s) will ask under Needs attention before they write.")
        click.echo(f"{caution.mails} queued mail(s) wait in the Outbox.")
        for flow in caution.paused:
            click.echo(f"Paused, because it has forgotten what it handled since: {flow}")
    if restored.empty_fact_bases:
        raise Refusal("\n".join(["These Fact Bases are empty:", *restored.empty_fact_bases]))
