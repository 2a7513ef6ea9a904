"""A request that stays open is put to the guard again, so access ends when a credential does."""

import asyncio
from contextlib import suppress

from litestar.types import ASGIApp, Message, Receive, ReceiveMessage, Scope, Send

from headrace.base.database import UNAVAILABLE
from headrace.base.errors import Refusal
from headrace.engine.runs.reading import CHECK_EVERY
from headrace.web.http.request import Request, guard
from headrace.web.http.responses import problem_response
from headrace.web.middleware.auditing import end_entry, entry_kept_open


class _Watch:
    """Only reading is cut short: a GET, or an answer that has begun. A change runs to its end,
    but takes no more of an upload. If its caller waits for a run, they are refused meanwhile."""

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._scope, self._receive, self._send = scope, receive, send
        self._cut = asyncio.timeout(None)
        self._checking: asyncio.Task[None] | None = None
        self._refusal: Refusal | None = None
        self._begun = self._ended = self._events = False

    async def serve(self, app: ASGIApp) -> None:
        timer = asyncio.get_running_loop().call_later(CHECK_EVERY, self._start)
        try:
            async with self._cut:
                await app(self._scope, self.receive, self.send)
        except TimeoutError:
            if self._refusal is None:
                raise
            if not self._begun:
                raise self._refusal from None
            # A download is left unfinished, so that a part cannot pass for the whole.
            if self._events and not self._ended:
                await self._send({"type": "http.response.body", "body": b"", "more_body": False})
        finally:
            timer.cancel()
            if self._checking:
                self._checking.cancel()

    def _start(self) -> None:
        self._checking = asyncio.create_task(self._check())

    async def _check(self) -> None:
        while not self._ended:
            try:
                with suppress(*UNAVAILABLE):
                    await guard(Request(self._scope), self._scope["route_handler"])
            except Refusal as refusal:
                self._refusal = refusal
                if not self._ended and (self._begun or self._scope.get("method") == "GET"):
                    self._cut.reschedule(0)
                    return
                if not self._ended and "wait" in Request(self._scope).query_params:
                    await self._refuse(refusal)
            await asyncio.sleep(CHECK_EVERY)

    async def receive(self) -> ReceiveMessage:
        if self._refusal and not self._begun:
            raise self._refusal
        return await self._receive()

    async def send(self, message: Message) -> None:
        if self._ended:
            await end_entry(message, self._scope)  # The audit log keeps what really happened.
            return
        if message["type"] == "http.response.start":
            self._begun = True
            self._events = any(v.startswith(b"text/event-stream") for _, v in message["headers"])
        elif not message.get("more_body"):
            self._ended = True
        await self._send(message)

    async def _refuse(self, refusal: Refusal) -> None:
        self._ended = True
        instead = problem_response(refusal).to_asgi_response(None, Request(self._scope))
        with entry_kept_open(self._scope):
            await instead(self._scope, self._receive, self._send)


def watched(app: ASGIApp) -> ASGIApp:
    """Middleware."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["route_handler"].opt.get("needs", "anyone") in ("anyone", "visitor"):
            await app(scope, receive, send)
        else:
            await _Watch(scope, receive, send).serve(app)

    return serve
