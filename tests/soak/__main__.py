import shutil
import tempfile
import time
from pathlib import Path

import click

from tests.soak.soak import faults_of, soak


@click.command()
@click.option("--seed", default=1, show_default=True)
@click.option("--runs", default=20_000, show_default=True, type=click.IntRange(1))
@click.option("--kills", default=50, show_default=True, type=click.IntRange(0))
def main(seed, runs, kills):
    """Run flows while processes are killed, then compare the runs with what a receiver saw."""
    folder, began = Path(tempfile.mkdtemp(prefix="headrace-soak-")), time.monotonic()
    click.echo(f"Seed {seed}. After a failure, the logs and the database stay in {folder}")
    for name, value in soak(folder, seed, runs, faults_of(seed, kills), click.echo).items():
        click.echo(f"{name}: {value}")
    shutil.rmtree(folder)
    click.echo(f"Passed in {time.monotonic() - began:.0f} s.")


if __name__ == "__main__":
    main()
