"""Keeps one tenant's long computations from holding up the event loop, and so everyone else.

Work is first tried in place, which costs nothing. If it turns out to be long it gives way, and
is done again in a thread. So it must have changed nothing when it gives way.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from typing import Any, Literal, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")

Lane = Literal["slices", "values", "files", "replays"]
"""A tenant takes its turns in each lane apart, so that a long file holds up no expression."""

_HURRIED = ContextVar("hurried", default=False)
_THREADS = ThreadPoolExecutor(16, "computing")
_TURNS: WeakValueDictionary[tuple[str, Lane], asyncio.Lock] = WeakValueDictionary()


class TooLong(BaseException):
    """Not an Exception, so that nothing takes it for a failure of the work."""


def give_way() -> None:
    """Called by work that has found itself long."""
    if _HURRIED.get():
        raise TooLong


def in_place(hurried: bool, work: Callable[..., T], *args: Any) -> T:
    """Only `hurried` work gives way, by raising TooLong."""
    token = _HURRIED.set(hurried)
    try:
        return work(*args)
    finally:
        _HURRIED.reset(token)


def turn(tenant_id: str, lane: Lane) -> asyncio.Lock:
    return _TURNS.setdefault((tenant_id, lane), asyncio.Lock())


async def aside(
    tenant_id: str,
    lane: Lane,
    work: Callable[..., T],
    *args: Any,
    on_turn: Callable[[], None] = lambda: None,
) -> T:
    """In a thread, one at a time: more would be no faster, and would crowd out the event loop.

    A thread cannot be stopped, so the turn lasts until the work ends, even if the caller has
    timed out or been cancelled by then.
    """
    lock = turn(tenant_id, lane)

    def end_turn(done: "asyncio.Future[T]") -> None:
        lock.release()
        if not done.cancelled():
            done.exception()  # Or asyncio logs it, if the caller has gone.

    await lock.acquire()
    try:
        on_turn()
        running = asyncio.wrap_future(_THREADS.submit(copy_context().run, work, *args))
    except BaseException:
        lock.release()
        raise
    running.add_done_callback(end_turn)
    return await asyncio.shield(running)


async def compute(tenant_id: str, work: Callable[..., T], *args: Any) -> T:
    try:
        return in_place(True, work, *args)
    except TooLong:
        pass
    return await aside(tenant_id, "values", work, *args)
