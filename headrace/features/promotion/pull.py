"""From the server to the files."""

import click
import msgspec

from headrace.base import data
from headrace.base.errors import Conflict
from headrace.base.yaml.writer import write_yaml
from headrace.features.promotion.compare import Comparison, Ours, difference
from headrace.features.promotion.files import replace_file, rewritten

_CONFLICTS = {"both": "changed both here and on the server", "unknown": "differs from the server"}


def pull_files(both: Comparison, dry_run: bool, force: bool) -> None:
    due, told = [], []
    for path, there in both.theirs.items():
        changed, ours = both.changed(path), both.ours.get(path)
        if changed == "neither":
            continue
        if ours is None or changed == "server" or force:
            due.append(path)
        elif changed == "file":
            click.echo(f"{path}: changed here and not pushed, and left so")
        else:
            told += [f"{path}: {_CONFLICTS[changed]}", *difference(ours, there)]
    if told:
        advice = "Nothing was pulled. Commit your files, then replace them with --force."
        raise Conflict("\n".join([advice, *told]))
    for path in due:
        ours = both.ours.get(path)
        done = f"{path}: {'would be ' * dry_run}{'changed' if ours else 'created'}"
        note = "" if dry_run else _write(both, path)
        click.echo("\n".join([done + note, *difference(ours, both.theirs[path])]))
    for path in sorted(both.ours.keys() - both.theirs.keys()):
        click.echo(f"{path}: only in the folder, and left there")
    if not due:
        click.echo("Nothing to pull.")


def _write(both: Comparison, path: str) -> str:
    """Gives what there is to say about it."""
    ours, there = both.ours.get(path), both.theirs[path]
    file = ours.file if ours else both.folder / f"{path}.yaml"
    if ours is None and file.exists():
        cause = "Do two names differ only in capitals? Rename one on the server."
        raise Conflict(f"{path} was not pulled: {file} holds something else. {cause}")
    definition = there.kind.merged(there.definition, ours.definition if ours else {})
    note = ""
    if file.suffix == ".json":
        raw = msgspec.json.format(data.encode(definition)) + b"\n"
    elif ours and (patched := rewritten(ours.raw, definition)):
        raw = patched
    else:
        raw = write_yaml(definition).encode()
        note = ", and written afresh without its comments and layout" if ours else ""
    replace_file(file, raw)
    both.ours[path] = Ours(there.kind, definition, there.kind.meaning(definition), file, raw)
    both.agree(path)
    return note
