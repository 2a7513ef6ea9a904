"""Reads the chunks of a run's journal, about a megabyte at a time."""

import asyncio
from collections.abc import AsyncIterator, Callable

from headrace.base.database import Executor, Sql
from headrace.engine.declarations.outcomes import Entry
from headrace.engine.runs.journal.large_values import decoder, reference

_BATCH = 500
_CHUNKS = Sql("""
SELECT number, entries FROM (
    SELECT number, entries, sum(octet_length(entries)) OVER (ORDER BY number) AS total
    FROM trail WHERE run_id = :id AND number >= :start AND number < :stop
) chunks WHERE total - octet_length(entries) < 1000000 ORDER BY number
""")

decode_chunk: Callable[[bytes], list[Entry]] = decoder(list[Entry], reference)
"""Leaves each large value as a reference, which encodes as it was stored."""


async def read_chunks(
    on: Executor, run_id: str, start: int, stop: int
) -> AsyncIterator[tuple[int, bytes]]:
    while start < stop:
        rows = await _CHUNKS.all(on, id=run_id, start=start, stop=min(stop, start + _BATCH))
        for number, chunk in rows:
            yield number, chunk
            if len(chunk) > 10_000:
                await asyncio.sleep(0)
        start = rows[-1]["number"] + 1 if rows else start + _BATCH
