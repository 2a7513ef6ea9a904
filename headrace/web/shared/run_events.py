"""A run's server-sent events, for the API and for pages alike."""

import signal
from collections.abc import AsyncIterator
from contextlib import suppress
from threading import Event
from types import FrameType

from litestar.response import ServerSentEvent, ServerSentEventMessage

from headrace.base import data
from headrace.base.database import UNAVAILABLE
from headrace.base.errors import NotFound
from headrace.engine.runs import reading
from headrace.features.monitoring import events, trail
from headrace.web.http.request import Request
from headrace.web.http.request_share import count_as_stream


def shutdown_event() -> Event:
    """An event that is set on SIGINT or SIGTERM. uvicorn tells the app only after the last
    response has ended, so open streams would hold up the shutdown."""
    stopping = Event()
    handlers = {each.value: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)}

    def on_signal(number: int, frame: FrameType | None) -> None:
        stopping.set()
        if callable(handler := handlers[number]):
            handler(number, frame)

    for number in handlers:
        signal.signal(number, on_signal)
    return stopping


async def stream(request: Request, run_id: str, with_steps: bool) -> ServerSentEvent:
    after = request.headers.get("last-event-id", "")
    trail.Place.parse(after)
    run = await reading.get_run(request.here, run_id)
    count_as_stream(request.platform, request.here.tenant.id)
    stopping = request.app.state["stopping"].is_set

    async def messages() -> AsyncIterator[ServerSentEventMessage]:
        yield ServerSentEventMessage(None, retry=1000)  # milliseconds
        # The status has been sent. The client reconnects, and gets the error then.
        with suppress(NotFound, *UNAVAILABLE):
            found = events.stream(request.engine, request.here, run.id, after, with_steps, stopping)
            async for kind, payload, cursor in found:
                if kind == "ping":
                    yield ServerSentEventMessage(None, comment=kind)
                else:
                    yield ServerSentEventMessage(data.encode(payload), kind, cursor)

    return ServerSentEvent(messages())
