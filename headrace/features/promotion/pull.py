"""`headrace pull`: writes the server's definitions to files."""

import click
import msgspec

from headrace.base import data
from headrace.base.errors import Conflict
from headrace.base.yaml.writer import write_yaml
from headrace.features.promotion.compare import Comparison, LocalDefinition, difference
from headrace.features.promotion.files import replace_file, rewritten

_CONFLICTS = {"both": "changed both here and on the server", "unknown": "differs from the server"}


def pull_files(comparison: Comparison, dry_run: bool, force: bool) -> None:
    pending, lines = [], []
    for path, on_server in comparison.remote.items():
        changed, local = comparison.changed(path), comparison.local.get(path)
        if changed == "neither":
            continue
        if local is None or changed == "server" or force:
            pending.append(path)
        elif changed == "file":
            click.echo(f"{path}: changed here and not pushed, and left so")
        else:
            lines += [f"{path}: {_CONFLICTS[changed]}", *difference(local, on_server)]
    if lines:
        advice = "Nothing was pulled. Commit your files, then replace them with --force."
        raise Conflict("\n".join([advice, *lines]))
    for path in pending:
        local = comparison.local.get(path)
        done = f"{path}: {'would be ' * dry_run}{'changed' if local else 'created'}"
        note = "" if dry_run else _write(comparison, path)
        click.echo("\n".join([done + note, *difference(local, comparison.remote[path])]))
    for path in sorted(comparison.local.keys() - comparison.remote.keys()):
        click.echo(f"{path}: only in the folder, and left there")
    if not pending:
        click.echo("Nothing to pull.")


def _write(comparison: Comparison, path: str) -> str:
    """Returns a note for the user, or an empty text."""
    local, on_server = comparison.local.get(path), comparison.remote[path]
    file = local.file if local else comparison.folder / f"{path}.yaml"
    if local is None and file.exists():
        cause = "Do two names differ only in capitals? Rename one on the server."
        raise Conflict(f"{path} was not pulled: {file} holds something else. {cause}")
    definition = on_server.kind.merged(on_server.definition, local.definition if local else {})
    note = ""
    if file.suffix == ".json":
        raw = msgspec.json.format(data.encode(definition)) + b"\n"
    elif local and (patched := rewritten(local.raw, definition)):
        raw = patched
    else:
        raw = write_yaml(definition).encode()
        note = ", and written afresh without its comments and layout" if local else ""
    replace_file(file, raw)
    comparison.local[path] = LocalDefinition(
        on_server.kind, definition, on_server.kind.normalize(definition), file, raw
    )
    comparison.mark_synced(path)
    return note
