import shutil
import tempfile
import time
from pathlib import Path

import click

from tests.soak.soak import faults_of, soak

_SMALL_DISK = 2 << 30


@click.command()
@click.option("--seed", default=1, show_default=True)
@click.option("--runs", default=20_000, show_default=True, type=click.IntRange(1))
@click.option("--kills", default=50, show_default=True, type=click.IntRange(0))
@click.option(
    "--disk",
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    help="A file system of its own, of up to 2 GB, to keep the database on and to fill twice.",
)
@click.option(
    "--crowded/--alone", default=True, help="With a heavy neighbour (default) or without."
)
def main(seed, runs, kills, disk, crowded):
    """Run flows while processes are killed, then compare the runs with what a receiver saw."""
    if disk and shutil.disk_usage(disk).total > _SMALL_DISK:
        raise click.UsageError(f"{disk} is on a file system of over 2 GB, which would be filled.")
    folder, began = Path(tempfile.mkdtemp(prefix="headrace-soak-")), time.monotonic()
    click.echo(f"Seed {seed}. After a failure or a traceback, the logs stay in {folder}")
    faults = faults_of(seed, kills, fills=bool(disk))
    with click.progressbar(length=len(faults), label="Faults", show_pos=True) as bar:
        seen = soak(folder, seed, runs, faults, lambda: bar.update(1), disk, crowded)
    if not seen["tracebacks logged"]:
        shutil.rmtree(folder)
    for name, value in seen.items():
        counts = value if isinstance(value, dict) else {}
        listed = ", ".join(f"{key}: {counts[key]:,}" for key in sorted(counts, key=str))
        click.echo(f"{name:30}{listed or f'{value or 0:,}'}")
    click.echo(f"Passed in {time.monotonic() - began:.0f} s: none lost, stuck or written twice.")


if __name__ == "__main__":
    main()
