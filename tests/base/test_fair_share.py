import asyncio

from hypothesis import given
from hypothesis import strategies as st

from headrace.base.fair_share import FairShare


def fill(share, tenant):
    while share.has_room(tenant):
        share.take(tenant)
    return share.held.get(tenant, 0)


def test_each_busy_tenant_leaves_room_for_the_next():
    share = FairShare(256)
    assert [fill(share, tenant) for tenant in "abcd"] == [192, 48, 12, 3]


def test_busy_tenants_come_to_hold_the_same():
    async def scenario():
        share = FairShare(70)
        fill(share, "a")
        waiting = [asyncio.create_task(share.acquire(tenant)) for tenant in "ab" * 200]
        await asyncio.sleep(0)
        for _ in range(50):
            share.release("a")
        for task in waiting:
            task.cancel()
        return dict(share.held)

    assert asyncio.run(scenario()) == {"a": 30, "b": 30}


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 14), st.integers(-1, 6))))
def test_every_request_is_served_within_the_capacity(requests):
    async def scenario():
        share, in_use = FairShare(10), []

        async def use(tenant, amount, turns):
            async with share.hold(tenant, amount):
                in_use.append(amount)
                try:
                    assert sum(in_use) <= 10 or len(in_use) == 1
                    for _ in range(turns):
                        await asyncio.sleep(0)
                finally:
                    in_use.remove(amount)

        tasks = [asyncio.create_task(use(*request)) for request in requests]
        for task, (_, _, turns) in zip(tasks, requests, strict=True):
            await asyncio.sleep(0)
            if turns < 0:
                task.cancel()
        ends = await asyncio.wait_for(asyncio.gather(*tasks, return_exceptions=True), 10)
        assert not any(isinstance(end, Exception) for end in ends)
        assert (share.free, share.held, share.waiting) == (10, {}, 0)

    asyncio.run(scenario())
