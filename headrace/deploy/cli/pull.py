from pathlib import Path

import click

from headrace.features.promotion.api_client import solution_option
from headrace.features.promotion.compare import compared
from headrace.features.promotion.pull import pull_files


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@solution_option
@click.option("--dry-run", is_flag=True, help="Show the difference, and change nothing.")
@click.option("--force", is_flag=True, help="Replace changes that have not been pushed.")
def pull(folder: Path, solution: str, dry_run: bool, force: bool) -> None:
    """Write a Solution's flows and resources as files, without secrets.

    HEADRACE_URL names the server, and HEADRACE_TOKEN is an API token."""
    with compared(folder, solution, dry_run) as both:
        pull_files(both, dry_run, force)
