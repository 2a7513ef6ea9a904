"""Keeps each large value of a run once, however many steps pass it on.

In stored JSON, the number `7e0` stands for the run's large value 7, and `0e0` for its payload.
No user's number can pass for one, because numbers are always encoded with a capital E.
"""

from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec

from headrace.base import data
from headrace.base.data import Json

LARGE = 8 * 1024
_CACHE_SIZE = 32


class _Stored(NamedTuple):
    value: Json
    """Kept alive, so that no other object gets its `id()`."""
    reference: msgspec.Raw
    size: int


class Packer:
    """Replaces large values with references, and collects the values for the next commit."""

    def __init__(self) -> None:
        self.unsaved: dict[int, bytes] = {}
        self.count = 0
        self.bulk = 0
        """Roughly how many bytes have been packed. The journal resets it."""
        self._stored: dict[int, _Stored] = {}

    def remember(self, number: int, value: Json, size: int) -> msgspec.Raw:
        reference = msgspec.Raw(b"%de0" % number)
        self._stored[id(value)] = _Stored(value, reference, size)
        if len(self._stored) > _CACHE_SIZE:
            del self._stored[next(iter(self._stored))]
        return reference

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
        if stored := self._stored.pop(id(value), None):
            self._stored[id(value)] = stored
            return stored.reference, 0, stored.size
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
        encoded = data.encode(packed)
        data.check_size(size := len(encoded) + external, what)
        self.count += 1
        self.unsaved[self.count] = encoded
        self.bulk += len(encoded)
        return self.remember(self.count, value, size), 0, size


def decoder(kind: Any, resolve: Callable[[int], Json]) -> Callable[[bytes], Any]:
    """Return a decoder of stored JSON that calls `resolve` for each large value's number."""

    def number(text: str) -> Json:
        return resolve(int(text[:-2])) if text.endswith("e0") else Decimal(text)

    return msgspec.json.Decoder(kind, float_hook=number).decode


class Unpacker:
    """Resolves references to large values. Each is decoded once, and shared."""

    def __init__(self, encoded: dict[int, bytes], decoded: dict[int, Json]) -> None:
        self._encoded, self._decoded = encoded, decoded

    def __call__(self, number: int) -> Json:
        if number not in self._decoded:
            self._decoded[number] = decoder(Any, self)(self._encoded.pop(number))
        return self._decoded[number]
