"""Bounds the time and memory that a sender can take up before its request is whole.

uvicorn bounds neither. A connection has one timer, so that a request costs none.

Sends an answer's head and body together. uvicorn writes each alone, and a write to a socket is
the dearest part of a short run.
"""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from headrace.base.errors import Refusal
from headrace.web.http.responses import problem_response

MAX_HEAD = 64 * 1024
_LEAST_RATE = 1024
"""Bytes of a body in a second."""


class BoundedHttp(HttpToolsProtocol):
    patience: float = 20
    """Seconds between two looks at a connection. Its sender is slow if both find it so."""
    _received = 0
    """Since the last look."""
    _framing = 0
    """The bytes since the last head's end or piece of a body. The parser keeps them all."""
    _awaited: Any = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._look()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        size, room = len(data), MAX_HEAD - self._framing
        if size > room:
            for piece in (memoryview(data)[:room], memoryview(data)[room:]):
                if not self.transport.is_closing():
                    self.data_received(piece)  # type: ignore[arg-type]
            return
        self._received += size
        self._framing += size
        super().data_received(data)
        if self._framing == MAX_HEAD:
            cause = "The address and headers are larger than the limit of 64 KB."
            self._refuse(431, "too_large", cause)

    def on_headers_complete(self) -> None:
        self._framing = 0
        super().on_headers_complete()
        if self.cycle and self.cycle.transport is self.transport:
            self.cycle.transport = OneWrite(self.transport, self.loop)  # type: ignore[assignment]

    def on_body(self, body: bytes) -> None:
        self._framing = 0
        super().on_body(body)

    def _awaiting(self) -> tuple[str, object] | None:
        """The part that only its sender holds up, and which request's it is."""
        cycle = self.cycle
        if self.flow.read_paused:
            return None
        if cycle is None or cycle.response_complete:
            return "head", cycle
        return ("body", cycle) if cycle.more_body and not cycle.waiting_for_100_continue else None

    def _look(self) -> None:
        self._timer: asyncio.TimerHandle = self.loop.call_later(self.patience, self._look)
        awaited = self._awaiting()
        if awaited and awaited == self._awaited:
            if awaited[0] == "head":
                cause = f"The headers took longer than the limit of {self.patience:g} s."
                self._refuse(408, "too_slow", cause)
            elif self._received < _LEAST_RATE * self.patience:
                cause = "The body came more slowly than the limit of 1 KB a second."
                self._refuse(408, "too_slow", cause)
        self._awaited, self._received = awaited, 0

    def _refuse(self, status: int, code: str, cause: str) -> None:
        """Says why, unless nothing was asked or an answer has begun."""
        cycle = self.cycle
        is_new = cycle is None or (cycle.response_complete and cycle.scope is not self.scope)
        if self.scope and (is_new or not cycle.response_started):
            refusal = Refusal(cause, code)
            refusal.status = status
            body = problem_response(refusal).content
            head = b"content-type: application/problem+json\r\nconnection: close\r\n"
            head += b"content-length: %d\r\n\r\n" % len(body)
            self.transport.write(STATUS_LINE[status] + head + body)
        self.transport.close()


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
