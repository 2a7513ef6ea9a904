import fcntl
from collections import Counter
from typing import TextIO

import asyncpg
import click
import uvloop

from headrace.base.cipher import Cipher
from headrace.base.errors import Refusal
from headrace.deploy import private_files
from headrace.deploy.assembly import prepared
from headrace.deploy.schema import migrate, tables
from headrace.deploy.settings import Settings
from headrace.tenants.keys import new_key, reseal

_SHORTEST = 32


async def _rotate(settings: Settings, key: str, revoke: bool, abandon: bool) -> Counter[str] | None:
    await migrate(settings.database_url)
    connection = await asyncpg.connect(settings.database_url)
    try:
        old, new = Cipher(settings.secret_key), Cipher(key)
        return await reseal(connection, tables(), old, new, revoke, abandon)
    finally:
        await connection.close()


@click.command("rotate-key")
@click.option(
    "--new-key-file",
    type=click.File(encoding="utf-8-sig", errors="replace"),
    help="Holds the new key; - is standard input. Needed if HEADRACE_SECRET_KEY is set.",
)
@click.option("--revoke-signed", is_flag=True, help="Void callback links and file references.")
@click.option("--abandon-unreadable", is_flag=True, help="Go on although the old key is lost.")
def admin_rotate_key(
    new_key_file: TextIO | None, revoke_signed: bool, abandon_unreadable: bool
) -> None:
    """Seal every stored secret under a new key. Stop all servers and workers first."""
    key = new_key_file.read().strip() if new_key_file else ""
    if new_key_file and not (len(key) >= _SHORTEST and key.isascii() and key.isprintable()):
        raise Refusal(f"The new key must be one line of {_SHORTEST} or more ASCII characters.")
    with prepared(redis=False) as settings, (settings.data / "key.lock").open("w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        generated = not Settings().secret_key
        current, pending = settings.data / "secret.key", settings.data / "secret.key.next"
        if not generated and not key:
            raise Refusal("HEADRACE_SECRET_KEY is set, so give its next value in --new-key-file.")
        afresh = generated and not pending.exists()
        if generated:
            # It is on disk before anything is sealed under it, and an interrupted run finds it.
            if afresh:
                private_files.write(pending, key or new_key())
            elif key not in ("", pending.read_text()):
                raise Refusal("An earlier rotation is unfinished. Run this without a key first.")
            key = pending.read_text()
        try:
            counts = uvloop.run(_rotate(settings, key, revoke_signed, abandon_unreadable))
        except Refusal:
            if afresh:
                pending.unlink()
            raise
        if generated:
            private_files.move(pending, current)
    if counts is None:
        click.echo("Everything is sealed under the new key already.")
    else:
        click.echo(f"Sealed {counts['resealed']} values under the new key.")
        if counts["unreadable"]:
            click.echo(f"{counts['unreadable']} could not be read. Enter those secrets again.")
    click.echo(f"It is in {current}." if generated else "Now set HEADRACE_SECRET_KEY to it.")
