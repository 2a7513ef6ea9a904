"""The memory budget: nobody waits for ever, and it is overdrawn for one account at a time."""

import asyncio
import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headrace.base import data
from headrace.base.memory import Account, Pool, Reservation
from headrace.base.waiting import firm_timeout

CAPACITY = 1024
AMOUNTS = st.lists(st.integers(1, 3) | st.integers(1, 400), max_size=3)
RUNS = st.tuples(st.sampled_from("abc"), AMOUNTS, st.lists(AMOUNTS, max_size=3), st.integers(0, 3))


async def turns(count):
    for _ in range(count):
        await asyncio.sleep(0)


async def hold_and_ask_for_more(pool, tenant, own, calls, pause, peaks):
    """Like a run: its main task reserves, then its calls do. It gives nothing back till the end."""
    account = Account(pool, tenant)

    async def grow(reservation, amounts):
        for amount in amounts:
            await reservation.grow(amount)
            peaks.append(pool.used)
            await turns(pause)

    try:
        await grow(Reservation(account), own)
        left = [
            asyncio.create_task(grow(Reservation(account, (n,)), c)) for n, c in enumerate(calls)
        ]
        while left:
            account.await_calls(len(left))
            _, left = await asyncio.wait(left, return_when=asyncio.FIRST_COMPLETED)
            account.await_calls(0)
    finally:
        account.close()


@settings(max_examples=200, deadline=None)
@given(st.lists(RUNS, min_size=1, max_size=25), st.sets(st.integers(0, 24), max_size=3))
def test_all_finish_and_the_overdraft_does_not_grow_with_their_number(runs, cancelled):
    async def scenario():
        pool, peaks = Pool(CAPACITY), [0]
        tasks = [asyncio.create_task(hold_and_ask_for_more(pool, *run, peaks)) for run in runs]
        for turn in range(5000):
            if turn in cancelled and turn < len(tasks):
                tasks[turn].cancel()
            await turns(1)
            if len(asyncio.all_tasks()) == 1:
                break
        assert all(task.done() for task in tasks)
        assert (pool.used, pool.waiting, pool.large.held, pool.small.held) == (0, 0, {}, {})
        assert max(peaks) <= CAPACITY + max(sum(own) + sum(map(sum, c)) for _, own, c, _ in runs)

    asyncio.run(scenario())


def test_small_work_and_other_tenants_pass_a_tenant_that_waits():
    async def scenario():
        pool = Pool(CAPACITY)
        await Reservation(Account(pool, "heavy")).grow(500)
        waiter = asyncio.create_task(Reservation(Account(pool, "heavy")).grow(200))
        await turns(2)
        assert not waiter.done()
        assert Account(pool, "heavy").has_room(4) and Account(pool, "other").has_room(200)

    asyncio.run(scenario())


def test_a_time_limit_stands_still_while_its_task_waits():
    async def scenario():
        pool = Pool(CAPACITY)
        holder, waiter = (Reservation(Account(pool, "a")) for _ in range(2))
        holder.add(500)
        async with firm_timeout(60) as timer:
            ends, growing = timer.when(), asyncio.create_task(waiter.grow(500))
            await turns(2)
            assert timer.when() is None
            holder.release()
            await growing
            assert timer.when() >= ends

    asyncio.run(scenario())


SHAPES = {
    "rows": [{"id": n, "name": f"name {n}", "price": n + 0.5, "tags": ["ab"]} for n in range(2000)],
    "small objects": [{"a": n} for n in range(2000)],
    "empty objects": [{}] * 2000,
    "lists": [[n] for n in range(2000)],
    "fractions": [1.5] * 2000,
    "words": [f"w{n}" for n in range(2000)],
    "text": "Hello, world. " * 2000,
    "text with one emoji": "a" * 20_000 + "\U0001f600",
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_estimate_of_a_decoded_size_is_near_the_real_one(shape):
    raw = json.dumps(SHAPES[shape], separators=(",", ":"), ensure_ascii=False).encode()
    tracemalloc.start()
    value = data.decode(raw)
    real = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert value and 0.8 < data.decoded_size([raw]) / real < 3
