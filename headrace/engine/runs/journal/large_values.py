"""Keeps each large value of a run once, however many steps pass it on or append to it.

In stored JSON, the number `7e0` stands for the run's large value 7, and `0e0` for its payload.
No user's number can pass for one, because numbers are always encoded with a capital E.

A list or a text that extends an earlier value has that value as its `base`. Its row holds the bytes
that take the place of the base's last byte: `,3]` makes `[1,2]` into `[1,2,3]`.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from operator import is_
from typing import Any, NamedTuple

import msgspec

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Refusal

LARGE = 8 * 1024
_LARGE_IF_GROWING = 256
_BASES_TRIED = 8
USUAL_DECODED_COPIES = 8
"""How many times its size decoded JSON is taken to be, where its bytes are not at hand."""
_MEMORY_PER_BULK = 16
"""An extended value is stored in part but is whole in memory, which counts for this much less."""


def whole_json(run_id: str, number: str) -> str:
    """Return the SQL expression for a large value's JSON, joined to that of its bases."""
    return f"""(
WITH RECURSIVE parts AS (
    SELECT number, base, value FROM large_values WHERE run_id = {run_id} AND number = {number}
    UNION ALL
    SELECT v.number, v.base, substr(v.value, 1, length(v.value) - 1) FROM parts, LATERAL (
        SELECT * FROM large_values WHERE run_id = {run_id} AND number = parts.base OFFSET 0) v
) SELECT string_agg(value, '' ORDER BY number) FROM parts)"""


def reference(number: int) -> msgspec.Raw:
    return msgspec.Raw(b"%de0" % number)


class ValueRow(NamedTuple):
    base: int | None
    json: bytes


class _Stored(NamedTuple):
    value: Json
    """Kept alive, so that no other object gets its `id()`."""
    number: int
    size: int


def _extends(base: Json, value: Json) -> bool:
    """Items are compared by identity, because `==` takes `true` for 1 and ignores keys' order."""
    kind = type(value)
    if type(base) is not kind or kind not in (list, str) or not 0 < len(base) < len(value):
        return False
    if kind is str:
        return bool(value.startswith(base))
    return value[len(base) - 1] is base[-1] and all(map(is_, base, value))


class Packer:
    """Replaces large values with references, and collects the values for the next commit."""

    def __init__(self) -> None:
        self.unsaved: dict[int, ValueRow] = {}
        self.count = 0
        self.bulk = 0
        """Roughly how many bytes have been packed. The journal resets it."""
        self.used: set[int] = set()
        """The `id()` of each stored value that was met since `forget_unused`."""
        self._stored: dict[int, _Stored] = {}
        self._bases: list[_Stored] = []
        self._memory: dict[int, int] = {}

    @property
    def memory(self) -> int:
        """The bytes of memory that the values which it remembers take."""
        return sum(self._memory.values())

    def remember(self, number: int, value: Json, size: int, memory: int) -> _Stored:
        self._memory[id(value)] = memory
        stored = self._stored[id(value)] = _Stored(value, number, size)
        self.used.add(id(value))
        if number and type(value) is not dict:
            self._bases = [stored, *self._bases[: _BASES_TRIED - 1]]
        return stored

    def forget_unused(self) -> None:
        """Let go of the other values. One that is packed again after all is stored again."""
        self._stored = {key: each for key, each in self._stored.items() if key in self.used}
        self._bases = [each for each in self._bases if id(each.value) in self.used]
        self._memory = {key: each for key, each in self._memory.items() if key in self.used}
        self.used.clear()

    def forget_after(self, number: int) -> None:
        self.used = {key for key, each in self._stored.items() if each.number <= number}
        self.forget_unused()

    def note_change(self, before: Json, value: Json) -> None:
        """Store a variable that grows apart from its entry while it is still small, so that from
        then on only what is appended is stored."""
        if id(value) in self._stored or not _extends(before, value):
            return
        with suppress(Refusal):  # `pack` refuses it too.
            if (base := self._stored.get(id(before))) and base.number:
                self._append(base, value, "")
            elif data.weigh(value, may_offload=True) >= _LARGE_IF_GROWING:
                self._store(value, ValueRow(None, data.encode(value)), 0, "")

    def pack(self, value: Json, what: str) -> Json:
        """Replace the value's large parts with references. Raises if it is past the size limits."""
        kind = type(value)
        if kind is not dict and kind is not list and (kind is not str or len(value) < 100):
            return value
        packed, inline, external = self._split(value, what, 0)
        data.check_size(inline + external, what)
        self.bulk += inline
        return packed

    def pack_members(self, values: dict[str, Json], what: str) -> dict[str, Json]:
        packed = values
        for key, value in values.items():
            if (part := self.pack(value, what)) is not value:
                packed = packed | {key: part}
        return packed

    def _split(self, value: Json, what: str, depth: int) -> tuple[Json, int, int]:
        """Return the packed value, its own size, and the size of the parts stored separately."""
        if self._stored and (stored := self._find(value, what)):
            return reference(stored.number), 0, stored.size
        splits = type(value) is dict and depth < 3 and len(value) <= 32
        external, packed = 0, value
        inline = 0 if splits and self._stored else data.weigh(value, what, may_offload=True)
        if splits and not 0 < inline < LARGE:
            inline, packed = 0, {}
            for key, member in value.items():
                packed[key], own, others = self._split(member, what, depth + 1)
                inline, external = inline + own + len(key) + 4, external + others
                data.check_size(inline + external, what)
        if inline < LARGE:
            return packed, inline, external
        stored = self._store(value, ValueRow(None, data.encode(packed)), external, what)
        return reference(stored.number), 0, stored.size

    def _find(self, value: Json, what: str) -> _Stored | None:
        """Return the value as it is stored. Store it now if it extends one that is."""
        if stored := self._stored.get(id(value)):
            self.used.add(id(value))
            return stored
        kind = type(value)
        if kind is list or (kind is str and len(value) >= 100):
            for base in self._bases:
                if _extends(base.value, value):
                    return self._append(base, value, what)
        return None

    def _append(self, base: _Stored, value: Json, what: str) -> _Stored:
        added = value[len(base.value) :]
        data.weigh(added, what, may_offload=True)
        json = (b"," if type(value) is list else b"") + data.encode(added)[1:]
        self.bulk += sys.getsizeof(value) // _MEMORY_PER_BULK
        stored = self._store(value, ValueRow(base.number, json), base.size - 1, what)
        self._memory[id(value)] += self._memory.pop(id(base.value), 0)
        return stored

    def _store(self, value: Json, row: ValueRow, elsewhere: int, what: str) -> _Stored:
        data.check_size(size := len(row.json) + elsewhere, what)
        self.count += 1
        self.unsaved[self.count] = row
        self.bulk += len(row.json)
        return self.remember(self.count, value, size, data.decoded_size([row.json]))


def decoder(kind: Any, resolve: Callable[[int], Json]) -> Callable[[bytes], Any]:
    """Return a decoder of stored JSON that calls `resolve` for each large value's number."""

    def number(text: str) -> Json:
        return resolve(int(text[:-2])) if text.endswith("e0") else Decimal(text)

    return msgspec.json.Decoder(kind, float_hook=number).decode


def references_in(json: bytes) -> set[int]:
    found: set[int] = set()
    if b"e0" in json:
        decoder(Any, found.add)(json)
    return found


class Unpacker:
    """Resolves references to large values. Each is decoded once, and shared."""

    def __init__(self, rows: dict[int, ValueRow], packer: Packer | None = None) -> None:
        """`packer` is told of each value, so that it does not store that again."""
        self.rows, self._packer = rows, packer
        self.decoded: dict[int, tuple[Json, int]] = {}
        """Each value with its size. Of a value that grows, it has only the latest form."""
        self._size = 0

    def __call__(self, number: int) -> Json:
        if number not in self.decoded:
            before = self._size
            value = self._decode(number)
            self.decoded[number], self._size = (value, self._size - before), before
            if self._packer:
                row, size = self.rows[number], self.decoded[number][1]
                memory = size * USUAL_DECODED_COPIES if row.base else data.decoded_size([row.json])
                self._packer.remember(number, value, size, memory)
        value, size = self.decoded[number]
        self._size += size
        return value

    def _decode(self, number: int) -> Json:
        parts = []
        while number not in self.decoded and (base := self.rows[number].base):
            parts.append(self.rows[number].json[:-1])
            number = base
        if not parts:
            self._size += len(json := self.rows[number].json)
            return decoder(Any, self)(json) if number else data.decode(json)
        start, added = self(number), b"".join(reversed(parts))
        del self.decoded[number]
        self._size += len(added)
        return start + data.decode(b"[%b]" % added[1:] if type(start) is list else b'"%b"' % added)
