from pathlib import Path

import click

from headrace.base.errors import Conflict, Invalid
from headrace.base.names import checked_slug, is_id
from headrace.deploy.cli.check import FILE
from headrace.features.promotion.api_client import connect
from headrace.features.replay.recording import file_name


@click.command()
@click.argument("run_id")
@click.argument("flow_file", type=FILE)
@click.option("--name", help="Names the case. By default, the end of the run's id.")
def case(run_id: str, flow_file: Path, name: str | None) -> None:
    """Save a run as a test case beside its flow's file, for `headrace test`."""
    if not is_id(run_id):
        raise Invalid(f"{run_id[:80]!r} is not a run's id.")
    path = flow_file.with_name(file_name(flow_file.stem, checked_slug(name or run_id[-8:])))
    if path.exists():
        raise Conflict(f"{path} exists. Give another --name, or delete it first.")
    with connect() as client:
        path.write_bytes(client.send("GET", f"/runs/{run_id}/case").content)
    click.echo(f"Saved {path}. It holds the run's data: read it before you commit it.")
