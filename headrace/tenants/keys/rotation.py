"""Seals everything again under a new key, in one transaction, while no other process runs."""

from collections import Counter
from typing import Any

from sqlalchemy import Column, MetaData

from headrace.base.errors import Conflict
from headrace.tenants.cipher import Cipher
from headrace.tenants.keys.current import new_key
from headrace.tenants.processes import refuse_if_running

_BATCH = 100


async def reseal(
    connection: Any, tables: MetaData, old: Cipher, new: Cipher, revoke: bool, abandon: bool
) -> Counter[str] | None:
    """Gives how many values were `resealed` and `unreadable`; None if `new` is current already.
    `revoke` voids what was signed. `abandon` leaves values that `old` does not open."""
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
        again = [(new.seal(old.open(value)), at) for at, value in batch if old.opens(value)]
        if len(again) < len(batch) and not abandon:
            raise Conflict(
                f"The current key does not open a value in {column}, so nothing was changed. "
                "Give the right key, or give up such values with --abandon-unreadable."
            )
        await connection.executemany(f"UPDATE {table} SET {name} = $1 WHERE ctid = $2", again)
        counts.update(resealed=len(again), unreadable=len(batch) - len(again))
    return counts
