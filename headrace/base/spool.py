"""Bytes on their way in or out. Large ones wait on disk, so that a slow peer holds no memory and
a full budget holds up no connection."""

from collections.abc import Iterator
from tempfile import SpooledTemporaryFile

from headrace.base import memory
from headrace.base.data import decoded_size

PIECE = 64 * 1024
"""The most that a Spool keeps in memory, and gives out at once."""
COPIES = 4
"""Besides a decoded value there are its bytes, their text, its encoding and the driver's copy."""


class Spool(SpooledTemporaryFile[bytes]):
    def __init__(self) -> None:
        reservation = memory.CURRENT.get()
        folder = reservation and reservation.account.pool.folder
        super().__init__(PIECE, dir=str(folder) if folder else None)

    def pieces(self) -> Iterator[bytes]:
        self.seek(0)
        while piece := self.read(PIECE):
            yield piece

    async def load(self) -> bytes:
        """Return all that was written, once there is room to decode and store it."""
        if (size := self.tell()) > PIECE:
            await memory.reserve_for_spool(decoded_size(self.pieces()) + COPIES * size)
        self.seek(0)
        return self.read()
