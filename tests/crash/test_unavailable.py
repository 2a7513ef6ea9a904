"""What a server cannot take now is refused with 503 and Retry-After, and it recovers unaided."""

import resource
import selectors
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from urllib.parse import urlsplit

import httpx
import psutil
import pytest

from headrace.web.middleware.overload import MAX_REQUESTS
from tests.support.api import ok, refused
from tests.support.calls import call, failure, respond
from tests.support.forking import Forked
from tests.support.servers import Site, is_healthy, query
from tests.support.waiting import until

SUCCESS = ("success", None, 0)
MB = 1 << 20


@pytest.fixture(scope="module")
def site(servers, tmp_path_factory):
    with closing(Site(servers, tmp_path_factory.mktemp("site"), Forked)) as own:
        own.serve()
        yield own


def assert_put_off(response, code):
    assert refused(response, 503, code)
    assert response.headers["retry-after"] == "2"


def fill_disk(servers, site):
    """PostgreSQL's own error. `make soak` can fill a real disk."""
    site.sql("""
        CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN RAISE disk_full; END $$""")
    for table in ("runs", "trail"):
        site.sql(f"CREATE TRIGGER fill AFTER INSERT ON {table} FOR ROW EXECUTE FUNCTION no_room()")
    return lambda: site.sql("DROP FUNCTION no_room CASCADE")


def shut_database(servers, site):
    """Logins are refused, and with an error that does not say that it will pass."""
    name, alter = site.sql("SELECT current_database()")[0][0], partial(_alter, servers)
    alter(f"{name} ALLOW_CONNECTIONS false")
    drop = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = $1"
    query(servers["postgres"], drop, name)
    alter(f"{name} RENAME TO away_{name}")
    alter(f"away_{name} ALLOW_CONNECTIONS true")
    return partial(alter, f"away_{name} RENAME TO {name}")


def _alter(servers, how):
    query(servers["postgres"], f"ALTER DATABASE {how}")


@pytest.mark.parametrize(
    ("harm", "code"), [(fill_disk, "disk_full"), (shut_database, "unavailable")]
)
def test_nothing_is_acknowledged_that_is_not_stored(servers, site, api, receiver, harm, code):
    receiver.hold()
    writing = api.publish({"send": call(receiver.url)}, "webhook")
    computing = api.publish({"say": respond(1)}, "webhook")
    under_way = ok(writing.deliver())["run_id"]
    ok(computing.deliver(wait=9))
    receiver.has(1)
    mend = harm(servers, site)
    try:
        receiver.released.set()
        for flow in (writing, computing):
            assert_put_off(flow.deliver(), code)
            assert_put_off(flow.deliver(wait=9), code)
            assert_put_off(api.post(f"{flow.path}/runs", json={}), code)
    finally:
        mend()
    assert (failure(api.ended(under_way)), len(receiver.requests)) == (SUCCESS, 1)
    assert [len(flow.runs()) for flow in (writing, computing)] == [1, 1]
    assert failure(writing.run()) == SUCCESS
    assert "Traceback" not in site.processes[0].output


def test_a_lease_that_ran_out_in_an_outage_is_left_to_its_holder(servers, site, api, receiver):
    other = site.worker()
    receiver.hold()
    run_id = api.publish({"send": call(receiver.url)}).start()
    receiver.has(1)
    name, mend = site.sql("SELECT current_database()")[0][0], shut_database(servers, site)
    receiver.released.set()
    until(lambda: other.output.count("The database is not answering") >= 5)
    away = site.settings.database_url.replace(name, f"away_{name}")
    query(away, "UPDATE open_runs SET due_at = clock_now()")
    mend()
    assert (failure(api.ended(run_id)), len(receiver.requests), other.stop()) == (SUCCESS, 1, 0)


def test_a_lease_is_renewed_while_every_connection_for_runs_is_busy(site, api, receiver):
    receiver.hold()
    run_id, other = (
        api.publish({"send": call(receiver.url)}).start(),
        api.publish({"s": respond(1)}),
    )
    receiver.has(1)
    size = site.settings.database_connections
    sessions = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event = "
    with ThreadPoolExecutor(size + 2) as pool:
        pool.submit(site.sql, "DO $$ BEGIN LOCK runs IN SHARE MODE; PERFORM pg_sleep(99); END $$")
        try:
            until(lambda: site.sql(f"SELECT {sessions} 'PgSleep'"))
            started = [pool.submit(other.start) for _ in range(size + 1)]
            until(lambda: len(site.sql(f"SELECT {sessions} 'relation'")) >= size)
            age = "UPDATE open_runs SET due_at = clock_now() + '7 s' RETURNING due_at"
            ((aged,),) = site.sql(age)
            until(lambda: site.sql("SELECT FROM open_runs WHERE due_at > $1", aged))
        finally:
            site.sql(f"SELECT pg_cancel_backend(pid) {sessions} 'PgSleep'")
    receiver.released.set()
    ended = map(api.ended, [run_id, *(each.result() for each in started)])
    assert set(map(failure, ended)) == {SUCCESS}


def begin_delivery(flow, length, query=""):
    """An open connection on which all of a delivery but its body has been sent."""
    flow.signature(b"")
    url = urlsplit(flow.hook["url"])
    sender = socket.create_connection((url.hostname, url.port), timeout=60)
    head = f"POST {url.path}{query} HTTP/1.1\r\nHost: {url.netloc}\r\n"
    head += f"Content-Length: {length}\r\n\r\n"
    sender.sendall(head.encode())
    return sender


def test_requests_beyond_a_tenants_share_are_refused_and_others_are_served(site, api):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2 * MAX_REQUESTS), hard))
    flow = api.publish({"say": respond(1)}, "webhook")
    ok(flow.deliver(wait=9))
    with ExitStack() as senders, selectors.DefaultSelector() as answers, site.tenant() as other:
        for _ in range(MAX_REQUESTS * 3 // 4 + 1):
            waiting = senders.enter_context(begin_delivery(flow, 2, "?wait=9"))
            answers.register(waiting, selectors.EVENT_READ)
        ((answered, _),) = answers.select(30)
        assert answered.fileobj.recv(12) == b"HTTP/1.1 503"
        assert_put_off(api.get(flow.path), "overloaded")
        ok(flow.deliver(), 202)
        assert other.run({"say": respond(2)})["output"] == 2
        assert httpx.get(f"{site.url}/livez").status_code == 200 and is_healthy(site.url)
    until(lambda: api.get(flow.path).is_success)
    assert len(flow.runs()) == 2


def test_large_bodies_that_arrive_slowly_take_no_memory_and_hold_up_no_others(site, api):
    flow, server = api.publish({"say": respond(1)}, "webhook"), site.processes[0].popen.pid
    ok(flow.deliver(wait=9))
    before, body = psutil.Process(server).memory_info().rss, b" " * 8 * MB
    with ExitStack() as senders:
        for _ in range(32):
            senders.enter_context(begin_delivery(flow, len(body) + 1)).sendall(body)
        assert psutil.Process(server).memory_info().rss - before < 4 * len(body)
        ok(flow.deliver(body + b"{}"), 202)
        ok(flow.deliver(wait=9), 200)
