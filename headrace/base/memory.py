"""The memory budget of a process. Whatever loads something large reserves its cost first.

Each run and each request has an Account, and each of its tasks a Reservation. A task that does not
fit waits, and its step's time limit waits with it.

Why accounts cannot all wait for each other. An account is *stalled* when none of its tasks can go
on without more memory. What it holds still takes up room, but is not counted as anyone's share. So
once every holder is stalled, FairShare sees that nobody holds any, and serves its first waiter
even past the capacity. Waiters are ranked by their account's age, and the oldest stays the oldest
until it has given everything back, so the budget is overdrawn for one account at a time. A holder
that is not stalled goes on by itself, provided that callers keep one rule: never wait for memory
while holding anything else that is shared, such as a connection. Put the bytes in a Spool first.
"""

import asyncio
import ctypes
import platform
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count
from pathlib import Path

from headrace.base.fair_share import FairShare
from headrace.base.sharing import AROUND_WAIT
from headrace.base.waiting import time_limits_paused

MB = 1024 * 1024
DEFAULT_MB = 512
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_TICKETS = count(1)
_MANY_SPOOLS = 32


class Pool:
    """Accounts that hold little have a quarter to themselves, so they never queue behind large
    ones. An account that grows moves from `small` to `large`, which never waits for `small`."""

    def __init__(self, capacity: int, folder: Path | None = None) -> None:
        self.capacity, self.folder = capacity, folder
        self.small, self.large = FairShare(capacity // 4), FairShare(capacity - capacity // 4)
        self.spools: Counter[str] = Counter()
        """How many of each tenant's Spools wait for memory."""

    @property
    def used(self) -> int:
        return self.capacity - self.small.free - self.large.free

    @property
    def waiting(self) -> int:
        return self.small.waiting + self.large.waiting

    def share_for(self, total: int) -> FairShare:
        return self.small if total <= self.capacity // 256 else self.large


class MemoryBudget:
    """Requests have a pool of their own, so that none waits for a run. Spools go to `folder`."""

    def __init__(self, size: int = DEFAULT_MB * MB, folder: Path | None = None) -> None:
        self.size = size
        self.requests, self.runs = Pool(size // 4, folder), Pool(size - size // 4, folder)
        self.disk = FairShare(4 * size)
        """The bytes of request bodies, and of pages of trails, that are in `folder`."""


class Account:
    """All that one run or request holds."""

    __slots__ = ("_booked", "_calls", "_ticket", "_waiting", "closed", "held", "pool", "tenant_id")

    def __init__(self, pool: Pool, tenant_id: str) -> None:
        self.pool, self.tenant_id = pool, tenant_id
        self.held = self._ticket = self._calls = 0
        self.closed = False
        self._waiting: list[tuple[Reservation, FairShare]] = []
        self._booked: tuple[FairShare, str, int, bool] | None = None

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    def has_room(self, amount: int) -> bool:
        share = self.pool.share_for(self.held + amount)
        return amount <= share.free and share.has_room(self.tenant_id, amount)

    def await_calls(self, calls: int) -> None:
        """Say that the main task can do nothing until one of this many calls ends. 0 revokes it."""
        self._calls = calls
        if self._waiting:
            self._book()

    def close(self) -> None:
        """Give everything back. Tasks that outlive the account reserve nothing."""
        if self.held:
            self.change(-self.held)
        self.closed = True

    def change(self, amount: int) -> None:
        if not self.closed:
            self.held += amount
            self._book()

    async def wait_for(self, reservation: "Reservation", amount: int) -> None:
        share, tenant_id = self.pool.share_for(self.held + amount), self.tenant_id
        # Asking for more than one tenant's share would mean waiting for every other tenant.
        asked, waiter = min(amount, share.capacity * 3 // 4), (reservation, share)
        self._ticket = self._ticket or next(_TICKETS)
        self._waiting.append(waiter)
        # It must be in line before it counts as stalled, or a younger account would overdraw.
        asyncio.get_running_loop().call_soon(self._book)
        try:
            await share.acquire(tenant_id, asked, (self._ticket, *(reservation.call or ())))
        except BaseException:
            self._waiting.remove(waiter)
            self._book()
            raise
        self._waiting.remove(waiter)
        reservation.add(amount)
        share.release(tenant_id, asked)

    def _is_stalled_in(self, share: FairShare) -> bool:
        if share is self.pool.small and any(each is not share for _, each in self._waiting):
            return False
        main_waits = any(reservation.call is None for reservation, _ in self._waiting)
        return main_waits or 0 < self._calls <= len(self._waiting)

    def _book(self) -> None:
        """Replace what the pool has counted for this account with what it holds now."""
        before, self._booked = self._booked, None
        if self.held:
            self._ticket = self._ticket or next(_TICKETS)
            share = self.pool.share_for(self.held)
            stalled = self._is_stalled_in(share)
            self._booked = (share, self.tenant_id, self.held, stalled)
            share.take(None if stalled else self.tenant_id, self.held)
        elif not self._waiting:
            self._ticket = 0
        if before:
            share, tenant_id, held, stalled = before
            share.release(None if stalled else tenant_id, held)


class Reservation:
    """What one task holds of an account. `call` is None for the account's main task. For one of
    its calls it is the iteration, so that earlier passes of a Loop are served first."""

    __slots__ = ("account", "amount", "call")

    def __init__(self, account: Account, call: tuple[int, ...] | None = None) -> None:
        self.account, self.call, self.amount = account, call, 0

    async def grow(self, amount: int) -> None:
        """Wait until there is room for this many more bytes, and reserve them."""
        if amount <= 0 or self.account.closed or self.account.has_room(amount):
            return self.add(amount)
        with time_limits_paused():
            async with AROUND_WAIT.get()():
                return await self.account.wait_for(self, amount)

    def deposit(self) -> int:
        """What a call must reserve before it sends. A reply that waits holds disk and an open file,
        so while many of the tenant's do, its calls queue for memory too, and few are under way."""
        pool = self.account.pool
        is_due = not self.amount and pool.spools.get(self.account.tenant_id, 0) >= _MANY_SPOOLS
        return pool.capacity // 128 if is_due else 0

    def add(self, amount: int) -> None:
        """Count bytes that are in memory already, without waiting. Below 0, give them back."""
        if amount:
            self.amount += amount
            self.account.change(amount)

    def release(self) -> None:
        self.add(-self.amount)


CURRENT: ContextVar[Reservation | None] = ContextVar("reservation", default=None)
"""None outside runs and requests, as in a command. Nothing is reserved there."""


async def reserve(amount: int) -> None:
    """Reserve bytes until the current step or request ends."""
    if reservation := CURRENT.get():
        await reservation.grow(amount)


async def reserve_for_spool(amount: int) -> None:
    if reservation := CURRENT.get():
        spools, tenant_id = reservation.account.pool.spools, reservation.account.tenant_id
        spools[tenant_id] += 1
        try:
            await reservation.grow(amount)
        finally:
            spools[tenant_id] -= 1


class NeedsMemory(BaseException):
    """Raised by `require`. Its one argument is the bytes that the current Reservation lacks."""


def require(total: int) -> None:
    """For a step in a transaction, which must not wait: have this much reserved, or raise. The
    Runner then rolls back, waits, and calls the step again."""
    if (reservation := CURRENT.get()) and (missing := total - reservation.amount) > 0:
        if not reservation.account.has_room(missing):
            raise NeedsMemory(missing)
        reservation.add(missing)


def charge_to(tenant_id: str) -> None:
    """Name the tenant of the current request. Until then it shares with all unknown callers."""
    if reservation := CURRENT.get():
        reservation.account.tenant_id = tenant_id


def reserved() -> int:
    return reservation.amount if (reservation := CURRENT.get()) else 0


def release_down_to(amount: int) -> None:
    if (reservation := CURRENT.get()) and reservation.amount > amount:
        reservation.add(amount - reservation.amount)


@contextmanager
def temporary() -> Iterator[None]:
    """Give back what is reserved within the block when it ends."""
    before = reserved()
    try:
        yield
    finally:
        release_down_to(before)


def tune_allocator() -> None:
    """Make glibc return freed memory. Left alone, it learns to keep blocks of up to 32 MB, and
    keeps them apart for each thread."""
    if platform.libc_ver()[0] == "glibc":
        set_option = ctypes.CDLL(None).mallopt
        set_option(_M_MMAP_THRESHOLD, MB)
        set_option(_M_TRIM_THRESHOLD, 8 * MB)
        set_option(_M_ARENA_MAX, 1)
