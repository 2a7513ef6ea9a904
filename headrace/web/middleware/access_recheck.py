"""Runs the guard again on a long request whenever its access may have changed."""

import asyncio
from contextlib import ExitStack
from functools import partial

from litestar.types import ASGIApp, Message, Receive, ReceiveMessage, Scope, Send

from headrace.base.database import retry_during_outage
from headrace.base.errors import Refusal
from headrace.base.names import digest
from headrace.engine.runs.reading import CHECK_EVERY
from headrace.tenants.access_changes import AccessChanges
from headrace.web.http.request import Request, guard
from headrace.web.http.responses import problem_response
from headrace.web.middleware.auditing import audit_entry_suspended, end_audit_entry


class _AccessRecheck:
    """Only reads are cancelled: a GET, or a response that has started. A change runs to its end,
    but receives no more of an upload. A caller who waits for a run is refused at once."""

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._scope, self._receive, self._send = scope, receive, send
        self._deadline = asyncio.timeout(None)
        self._task: asyncio.Task[None] | None = None
        self._refusal: Refusal | None = None
        self._response_started = self._response_ended = self._is_event_stream = False

    async def serve(self, app: ASGIApp) -> None:
        timer = asyncio.get_running_loop().call_later(CHECK_EVERY, self._start)
        try:
            async with self._deadline:
                await app(self._scope, self.receive, self.send)
        except TimeoutError:
            if self._refusal is None:
                raise
            if not self._response_started:
                raise self._refusal from None
            # A download is left unfinished, so that a part cannot pass for the whole.
            if self._is_event_stream and not self._response_ended:
                await self._send({"type": "http.response.body", "body": b"", "more_body": False})
        finally:
            timer.cancel()
            if self._task:
                self._task.cancel()

    def _start(self) -> None:
        self._task = asyncio.create_task(self._check())

    async def _check(self) -> None:
        self._refusal = refusal = await self._until_refused()
        while not self._response_ended:
            if self._response_started or self._scope.get("method") == "GET":
                self._deadline.reschedule(0)
                return
            if "wait" in Request(self._scope).query_params:
                await self._refuse(refusal)
            await asyncio.sleep(CHECK_EVERY)

    async def _until_refused(self) -> Refusal:
        request, changed = Request(self._scope), asyncio.Event()
        changes = request.platform.service(AccessChanges)
        with ExitStack() as watches:
            for credential in filter(None, {request.bearer_token, request.session_cookie}):
                watches.enter_context(changes.watching(digest(credential), changed.set))
            while True:
                await changed.wait()
                changed.clear()
                try:
                    await retry_during_outage(partial(guard, request, self._scope["route_handler"]))
                except Refusal as refusal:
                    return refusal

    async def receive(self) -> ReceiveMessage:
        if self._refusal and not self._response_started:
            raise self._refusal
        return await self._receive()

    async def send(self, message: Message) -> None:
        if self._response_ended:
            await end_audit_entry(message, self._scope)  # The audit log keeps what really happened.
            return
        if message["type"] == "http.response.start":
            self._response_started = True
            values = (value for _, value in message["headers"])
            self._is_event_stream = any(each.startswith(b"text/event-stream") for each in values)
        elif not message.get("more_body"):
            self._response_ended = True
        await self._send(message)

    async def _refuse(self, refusal: Refusal) -> None:
        self._response_ended = True
        response = problem_response(refusal).to_asgi_response(None, Request(self._scope))
        with audit_entry_suspended(self._scope):
            await response(self._scope, self._receive, self._send)


def recheck_access(app: ASGIApp) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["route_handler"].opt.get("needs", "anyone") in ("anyone", "visitor"):
            await app(scope, receive, send)
        else:
            await _AccessRecheck(scope, receive, send).serve(app)

    return serve
