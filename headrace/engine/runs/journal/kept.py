"""The results of earlier attempts that a Retry has yet to reuse. They are read as it gets there."""

from cachetools import LRUCache
from msgspec import Struct
from msgspec.structs import replace

from headrace.base.database import Executor
from headrace.engine.declarations.outcomes import Changes, Entry, Iteration, Key
from headrace.engine.runs.journal.chunks import decode_chunk, read_chunks

_CACHED_CHUNKS = 4


class Kept(Struct, array_like=True, omit_defaults=True, gc=False):
    """Where a kept result is in the journal."""

    step: str
    iteration: Iteration
    order: int
    chunk: int
    index: int
    failed: bool = False
    left_out: str | None = None
    """The warning that its step ran without some of a Loop's items."""
    entry: Entry | None = None
    """The result itself, if it may differ from the one in the journal."""


class KeptResults(dict[Key, Kept]):
    _chunks: LRUCache[int, list[Entry]] | None = None

    def entry(self, key: Key) -> Entry | None:
        """Return the result, with references for its large values, or None if it is not read."""
        kept = self[key]
        chunk = self._chunks.get(kept.chunk) if self._chunks else None
        entry = kept.entry or (chunk[kept.index] if chunk else None)
        if entry and kept.left_out:
            entry.changes = replace(entry.changes or Changes(), left_out=kept.left_out)
        return entry

    async def read(self, on: Executor, run_id: str, key: Key) -> Entry:
        if self.entry(key) is None:
            self._chunks = self._chunks or LRUCache(_CACHED_CHUNKS)
            number = self[key].chunk
            async for _, chunk in read_chunks(on, run_id, number, number + 1):
                self._chunks[number] = decode_chunk(chunk)
        entry = self.entry(key)
        assert entry
        return entry
