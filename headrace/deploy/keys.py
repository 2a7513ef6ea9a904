"""The key that stored secrets are encrypted with: checking it at start-up, and rotating it."""

import secrets
from collections import Counter
from typing import Any

from sqlalchemy import Column, MetaData

from headrace.base.cipher import Cipher
from headrace.base.database import Executor, Sql
from headrace.base.errors import Conflict
from headrace.deploy.schema import refuse_if_running

# The lock makes a starting process wait for a rotation that is under way.
_READ = Sql("SELECT sealed FROM signing_key FOR SHARE")
_MAKE = Sql("INSERT INTO signing_key VALUES (true, :sealed) ON CONFLICT DO NOTHING")
WRONG_KEY = (
    "This database's secrets are sealed under another key than the one in HEADRACE_SECRET_KEY or "
    "secret.key. Give it that key. If `headrace admin rotate-key` was interrupted, run it again."
)


def new_key() -> str:
    return secrets.token_urlsafe(32)


async def cipher_for(on: Executor, secret_key: str) -> Cipher:
    cipher = Cipher(secret_key)
    while (row := await _READ.first(on)) is None:
        await _MAKE.all(on, sealed=cipher.seal(new_key()))
    if not cipher.opens(row["sealed"]):
        raise Conflict(WRONG_KEY, "wrong_key")
    return Cipher(secret_key, cipher.open(row["sealed"]))


_BATCH = 100


async def reseal(
    connection: Any, tables: MetaData, old: Cipher, new: Cipher, revoke: bool, abandon: bool
) -> Counter[str] | None:
    """Re-encrypt every secret. Return the counts `resealed` and `unreadable`, or None if `new` is
    already the key. `revoke` invalidates signatures; `abandon` skips what `old` cannot decrypt."""
    counts: Counter[str] = Counter(resealed=0, unreadable=0)
    async with connection.transaction():
        await connection.execute("SET LOCAL synchronous_commit = on")
        signing = await connection.fetchval("SELECT sealed FROM signing_key FOR UPDATE")
        if signing and new.opens(signing):
            return None
        await refuse_if_running(connection, "they would go on using the old key")
        for table in tables.tables.values():
            for column in table.columns:
                if "sealed" in column.info:
                    counts.update(await _reseal_column(connection, column, old, new, abandon))
        if revoke or not (signing and old.opens(signing)):
            await connection.execute("DELETE FROM signing_key")
            await connection.execute(
                "INSERT INTO signing_key VALUES (true, $1)", new.seal(new_key())
            )
    return counts


async def _reseal_column(
    connection: Any, column: Column[Any], old: Cipher, new: Cipher, abandon: bool
) -> Counter[str]:
    table, name, counts = f'"{column.table.name}"', f'"{column.name}"', Counter[str]()
    await connection.execute(f"LOCK TABLE {table} IN EXCLUSIVE MODE")
    # A cursor sees the rows as they were when it opened, so none comes twice.
    rows = await connection.cursor(
        f"SELECT ctid, {name} FROM {table} WHERE length({name}) > 0 AND ({column.info['sealed']})"
    )
    while batch := await rows.fetch(_BATCH):
        updates = [
            (new.seal(old.open(value)), row_id) for row_id, value in batch if old.opens(value)
        ]
        if len(updates) < len(batch) and not abandon:
            raise Conflict(
                f"The current key does not open a value in {column}, so nothing was changed. "
                "Give the right key, or give up such values with --abandon-unreadable."
            )
        await connection.executemany(f"UPDATE {table} SET {name} = $1 WHERE ctid = $2", updates)
        counts.update(resealed=len(updates), unreadable=len(batch) - len(updates))
    return counts
