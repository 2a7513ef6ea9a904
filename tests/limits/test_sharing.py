"""What one tenant's waiting calls leave for its other work, and for other tenants."""

import asyncio
import threading
from contextlib import ExitStack, closing

import asyncpg
import msgspec
import psutil
import pytest

from headrace.base import memory, offload
from headrace.base.sharing import TENANT_ID, SharedByTarget
from headrace.base.threads import FairThreads
from headrace.base.waiting import firm_timeout
from headrace.engine.controls.run_actions import cancel
from headrace.engine.declarations.outcomes import Entry
from headrace.features.fact_bases.sessions import Login, Sessions
from headrace.web.public.deliveries import read_body
from tests.support.budget import fill
from tests.support.calls import call, failure, loop, respond
from tests.support.harness import Harness, running_engine
from tests.support.receiver import Receiver
from tests.support.servers import block_on
from tests.support.waiting import until


async def as_tenant(tenant_id, work, *arguments):
    TENANT_ID.set(tenant_id)
    return await work(*arguments)


def test_a_target_that_hangs_leaves_some_for_the_tenants_others_and_for_other_tenants():
    async def scenario():
        limit = SharedByTarget(16, per_target=8)

        async def ask(tenant_id, target, count):
            asking = (as_tenant(tenant_id, limit.acquire, target) for _ in range(count))
            tasks = [asyncio.create_task(each) for each in asking]
            await asyncio.sleep(0)
            return sum(task.done() for task in tasks)

        return [await ask(*each, 20) for each in ("ax", "ay", "bx", "cx")], limit.waiting

    assert block_on(scenario()) == ([8, 4, 3, 1], 64)


def test_a_time_limit_stands_still_during_a_wait():
    async def scenario():
        limit = SharedByTarget(1, per_target=1)
        release = await asyncio.create_task(limit.acquire())
        async with firm_timeout(60) as timer:
            ends, during = timer.when(), []
            asyncio.get_running_loop().call_soon(lambda: (during.append(timer.when()), release()))
            await limit.acquire()
            return during, timer.when() > ends

    assert block_on(scenario()) == ([None], True)


def test_one_tenant_cannot_take_every_thread():
    async def scenario():
        threads, may_end = FairThreads(4, "test"), threading.Event()
        asyncio.get_running_loop().set_default_executor(threads)
        greedy = asyncio.gather(*(as_tenant("a", asyncio.to_thread, may_end.wait) for _ in "12345"))
        answer = await asyncio.create_task(as_tenant("b", asyncio.to_thread, abs, -1))
        waiting = threads.limit.waiting
        may_end.set()
        await greedy
        return answer, waiting

    assert block_on(scenario()) == (1, 2)


def test_a_large_webhook_is_acknowledged_while_its_tenants_runs_compute(harness):
    tenant_id, may_end = harness.scope.tenant.id, threading.Event()
    flow = harness.publish({"a": respond(1)})

    async def occupy():
        return asyncio.create_task(offload.run_in_thread(tenant_id, "values", may_end.wait))

    heavy = harness.call(occupy())
    try:
        rows = harness.call(read_body(tenant_id, {}, str([1] * 110_000).encode()))
        run_id = flow.start(rows)
        assert not heavy.done()
    finally:
        may_end.set()
    assert harness.ended(run_id)["status"] == "success"


def test_waiting_for_a_connection_is_not_a_querys_time(harness, site):
    async def connect(**options):
        return await asyncpg.connect(site.settings.database_url, **options)

    async def scenario():
        sessions, login = Sessions(), Login("key", connect)
        sessions.connections = SharedByTarget(1, per_target=1)

        async def query():
            async with sessions.transaction(login, False, 1) as connection:
                return await connection.fetchval("SELECT 1 FROM pg_sleep(0.05)")

        answers = await asyncio.gather(*(query() for _ in range(25)))
        await sessions.aclose()
        return answers

    assert harness.call(scenario()) == [1] * 25


@pytest.fixture
def small(new_site, mailbox):
    """A site and its engine, with 4 slots, and 2 sockets for a tenant's host."""
    site = new_site(slots=4, smtp_url=mailbox.url)
    with running_engine(site) as engine:
        engine.platform.network.sockets = SharedByTarget(8, per_target=2)
        yield site, engine, mailbox
        mailbox.replying.set()


def claimed_writes(site):
    """How many writes a crash would leave in doubt."""
    last = {}
    for run_id, entries in site.sql("SELECT run_id, entries FROM trail ORDER BY number"):
        for entry in msgspec.json.decode(entries, type=list[Entry]):
            last[run_id, entry.step, entry.iteration] = entry.outcome_unknown
    return sum(last.values())


def test_runs_on_a_hanging_host_hold_no_slots_and_waiting_writes_are_not_claimed(small, receiver):
    site, engine, _ = small
    busy, sockets = Harness(engine), engine.platform.network.sockets
    receiver.hold()
    flow = busy.publish({"a": call(f"{receiver.url}/{{{{ $.trigger.n }}}}")})
    runs = [flow.start({"n": n}) for n in range(10)]
    until(lambda: sockets.waiting == 8 and claimed_writes(site) == 2)
    with closing(Receiver()) as healthy:
        for tenant in (busy, Harness(engine)):
            assert tenant.run({"a": call(healthy.url)})["status"] == "success"
    busy.call(cancel(engine, busy.scope, runs[-1]))
    assert failure(busy.ended(runs.pop())) == ("cancelled", "cancelled", 0)
    receiver.released.set()
    assert [failure(busy.ended(run)) for run in runs] == [("success", None, 0)] * 9
    assert sorted(each.path for each in receiver.requests) == [f"/{n}" for n in range(9)]
    assert (sockets.used, sockets.waiting) == (0, 0)


def test_a_write_is_claimed_again_before_it_leaves_and_a_stop_hands_on_those_that_wait(
    small, receiver
):
    site, engine, _ = small
    tenant, claimed = Harness(engine), []
    turns = threading.Semaphore(0)

    def answer(received):
        claimed.append(claimed_writes(site))
        turns.acquire(timeout=20)
        return 200, {}

    receiver.answer = answer
    write = call(f"{receiver.url}/{{{{ $.each.index }}}}")
    steps = {"each": loop(list(range(6)), "write", concurrency=6), "write": write}
    run_id = tenant.publish(steps).start()
    until(lambda: len(claimed) == 2 and claimed_writes(site) == 2)
    turns.release()
    until(lambda: len(claimed) == 3)
    assert claimed[-1] >= 2

    async def drain():
        engine.slots.runners[run_id].drain()

    tenant.call(drain())
    until(lambda: engine.platform.network.sockets.waiting == 0)
    turns.release(6)
    assert failure(tenant.ended(run_id)) == ("success", None, 0)
    assert sorted(each.path for each in receiver.requests) == [f"/{n}" for n in range(6)]


def test_idle_connections_are_kept_up_to_half_the_sockets(small):
    tenant = Harness(small[1])
    with ExitStack() as stack:
        hosts = [stack.enter_context(closing(Receiver())) for _ in range(7)]
        steps = {f"s{n}": call(host.url, "GET") for n, host in enumerate(hosts)}
        run = tenant.run(steps, trigger={"type": "manual", "next": list(steps)})
        ports = {host.server_port for host in hosts}
        sockets = psutil.Process().net_connections()
        kept = [each for each in sockets if each.raddr and each.raddr.port in ports]
    assert run["status"] == "success" and len(kept) <= 4


def test_one_tenants_mail_leaves_connections_for_anothers(small):
    site, engine, mailbox = small
    busy, quiet = Harness(engine), Harness(engine)

    def mail(to):
        return {"type": "send_email", "config": {"to": [to], "subject": "Hello", "text": "Hello"}}

    mailbox.replying.clear()
    steps = {"each": loop(list(range(30)), "mail", concurrency=30), "mail": mail("a@example.com")}
    many = busy.publish(steps).start()
    until(lambda: len(mailbox.to("a@example.com")) == 15 == claimed_writes(site))
    one = quiet.publish({"mail": mail("b@example.com")}).start()
    mailbox.wait_for("b@example.com")
    mailbox.replying.set()
    assert (quiet.ended(one)["status"], busy.ended(many)["status"]) == ("success", "success")
    assert len(mailbox.to("a@example.com")) == 30


def test_a_run_starts_no_more_calls_while_several_are_queued(small, receiver):
    site, engine, _ = small
    tenant, sockets = Harness(engine), engine.platform.network.sockets
    receiver.hold()
    steps = {"each": loop(list(range(40)), "write", concurrency=40), "write": call(receiver.url)}
    run_id = tenant.publish(steps).start()
    until(lambda: len(receiver.requests) == 2 == claimed_writes(site))
    assert sockets.waiting < 20
    receiver.released.set()
    assert failure(tenant.ended(run_id)) == ("success", None, 0)
    assert len(receiver.requests) == 40


def test_few_replies_wait_on_disk_however_many_calls_there_are(small, receiver, monkeypatch):
    monkeypatch.setattr(memory, "_MANY_SPOOLS", 2)
    engine = small[1]
    tenant, pool = Harness(engine), engine.platform.memory.runs
    receiver.script((200, b"x" * 400_000))
    free = fill(tenant, pool)
    flow = tenant.publish({"write": call(receiver.url)})
    runs = [flow.start() for _ in range(12)]
    until(lambda: pool.waiting == 12)
    assert len(receiver.requests) <= 4
    free()
    assert [failure(tenant.ended(run)) for run in runs] == [("success", None, 0)] * 12
    assert len(receiver.requests) == 12


def test_a_run_that_waits_for_memory_holds_no_socket(small, receiver):
    site, engine, _ = small
    tenant, sockets = Harness(engine), engine.platform.network.sockets
    receiver.hold()
    with closing(Receiver()) as gate:
        gate.hold()
        child = tenant.publish({"say": respond("{{ pad_end('', 400000, 'x') }}")})
        steps = {
            "each": loop(list(range(4)), "write", concurrency=4),
            "write": call(receiver.url),
            "first": call(gate.url, "GET", then="ask"),
            "ask": {"type": "subflow", "config": {"flow": child.slug}},
        }
        run_id = tenant.publish(steps, {"type": "manual", "next": ["each", "first"]}).start()
        until(lambda: sockets.waiting == 2 and claimed_writes(site) == 2)
        free = fill(tenant, pool := engine.platform.memory.runs)
        gate.released.set()
        until(lambda: pool.waiting)
    receiver.released.set()
    until(lambda: (sockets.used, sockets.waiting) == (0, 0))
    free()
    assert failure(tenant.ended(run_id)) == ("success", None, 0)
    assert len(receiver.requests) == 4
