"""uvicorn's HTTP protocol, with limits on slow clients and large headers, and fewer socket writes.

uvicorn limits neither the time nor the memory that an incomplete request or an unread response
takes. The timer is per connection, so it costs a request nothing. uvicorn also writes a response's
headers and body separately, and a socket write is the most expensive part of a short run.
"""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from headrace.base.errors import Refusal
from headrace.web.http.responses import problem_response

MAX_HEAD = 64 * 1024
_MAX_COALESCED = 64 * 1024
_MIN_BYTES_PER_SECOND = 1024
_MAX_STALLED_CHECKS = 3


class BoundedHttp(HttpToolsProtocol):
    patience: float = 20
    """Seconds between progress checks. A client is refused if it is too slow at two in a row."""
    _received = 0
    """Bytes since the last check."""
    _unparsed = 0
    """Bytes that the parser has buffered since the end of the headers or the last body chunk."""
    _last_pending: Any = None
    _unsent = 0
    """Bytes of responses that the socket had not taken at the last check."""
    _stalled_checks = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._check_progress()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        size, room = len(data), MAX_HEAD - self._unparsed
        if size > room:
            for piece in (memoryview(data)[:room], memoryview(data)[room:]):
                if not self.transport.is_closing():
                    self.data_received(piece)  # type: ignore[arg-type]
            return
        self._received += size
        self._unparsed += size
        super().data_received(data)
        if self._unparsed == MAX_HEAD:
            cause = "The address and headers are larger than the limit of 64 KB."
            self._refuse(431, "too_large", cause)

    def on_headers_complete(self) -> None:
        self._unparsed = 0
        super().on_headers_complete()
        if self.cycle and self.cycle.transport is self.transport:
            self.cycle.transport = CoalescingTransport(self.transport, self.loop)  # type: ignore[assignment]

    def on_body(self, body: bytes) -> None:
        self._unparsed = 0
        super().on_body(body)

    def resume_writing(self) -> None:
        self._unsent = 0
        super().resume_writing()

    def _has_stopped_reading(self) -> bool:
        before, self._unsent = self._unsent, self.transport.get_write_buffer_size()
        self._stalled_checks = self._stalled_checks + 1 if 0 < before <= self._unsent else 0
        return self._stalled_checks >= _MAX_STALLED_CHECKS

    def _pending_part(self) -> tuple[str, object] | None:
        """The part of a request that the client has yet to send, and that request."""
        cycle = self.cycle
        if self.flow.read_paused:
            return None
        if cycle is None or cycle.response_complete:
            return "head", cycle
        return ("body", cycle) if cycle.more_body and not cycle.waiting_for_100_continue else None

    def _check_progress(self) -> None:
        self._timer: asyncio.TimerHandle = self.loop.call_later(self.patience, self._check_progress)
        if self._has_stopped_reading():
            self.transport.abort()
            return
        pending = self._pending_part()
        if pending and pending == self._last_pending:
            if pending[0] == "head":
                cause = f"The headers took longer than the limit of {self.patience:g} s."
                self._refuse(408, "too_slow", cause)
            elif self._received < _MIN_BYTES_PER_SECOND * self.patience:
                cause = "The body came more slowly than the limit of 1 KB a second."
                self._refuse(408, "too_slow", cause)
        self._last_pending, self._received = pending, 0

    def _refuse(self, status: int, code: str, cause: str) -> None:
        """Close the connection, with an error response if a request awaits one."""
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


class CoalescingTransport:
    """Buffers a response's first write until the second, or the end of this event loop turn."""

    __slots__ = ("_buffer", "_loop", "_started", "_transport", "is_closing")

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop, self.is_closing = transport, loop, transport.is_closing
        self._started, self._buffer = False, b""

    def write(self, data: bytes) -> None:
        if not self._started:
            self._started, self._buffer = True, data
            self._loop.call_soon(self._flush)
        elif len(data) <= _MAX_COALESCED:
            self._buffer += data
            self._flush()
        else:
            self._flush()
            self._transport.write(data)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        if self._buffer and not self.is_closing():
            self._transport.write(self._buffer)
        self._buffer = b""
