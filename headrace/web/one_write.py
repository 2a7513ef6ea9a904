"""Sends an answer's head and body together. uvicorn writes each alone, and a write to a socket is
the dearest part of a short run."""

import asyncio

_SHORT = 64 * 1024


class OneWrite:
    """What one request's answer uses of a transport. The first write waits for the second, for at
    most this turn of the event loop."""

    __slots__ = ("_begun", "_held", "_loop", "_transport", "is_closing")

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop, self.is_closing = transport, loop, transport.is_closing
        self._begun, self._held = False, b""

    def write(self, data: bytes) -> None:
        if not self._begun:
            self._begun, self._held = True, data
            self._loop.call_soon(self._let_go)
        elif len(data) <= _SHORT:
            self._held += data
            self._let_go()
        else:
            self._let_go()
            self._transport.write(data)

    def close(self) -> None:
        self._let_go()
        self._transport.close()

    def _let_go(self) -> None:
        if self._held and not self.is_closing():
            self._transport.write(self._held)
        self._held = b""
