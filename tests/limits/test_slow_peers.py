"""Senders that are slow or never end, to the server and from a service that a step calls."""

import asyncio
import gzip
import json
import select
import socket
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import pytest
import uvicorn

from headrace.web.http.protocol import MAX_HEAD, BoundedHttp
from headrace.web.public.deliveries import FORM
from tests.support.api import refused
from tests.support.calls import call, failure, respond
from tests.support.waiting import until

DOWNLOAD_ENDED = threading.Event()


class Impatient(BoundedHttp):
    patience = 0.3


async def counting(scope, receive, send):
    """Answers with the body's size. At /late it is busy for a while first."""
    size, message = 0, {"more_body": True}
    if scope["path"] == "/download":
        await send({"type": "http.response.start", "status": 200})
        for _ in range(200):
            await send({"type": "http.response.body", "body": bytes(2**17), "more_body": True})
        DOWNLOAD_ENDED.set()
        return await send({"type": "http.response.body", "body": b"end."})
    if scope["path"] == "/late":
        await asyncio.sleep(3 * Impatient.patience)
    while message.get("more_body"):
        message = await receive()
        size += len(message.get("body", b""))
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": b"size=%d." % size})
    return None


@pytest.fixture(scope="module")
def impatient():
    config = uvicorn.Config(counting, http=Impatient, lifespan="off", log_config=None)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        until(lambda: server.started)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


def sent(url, start, then=b"", pause=0.02):
    """The answer to `start`, with `then` sent after each pause until there is one."""
    answer = b""
    with socket.create_connection(("127.0.0.1", urlsplit(url).port), 60) as line:
        with suppress(ConnectionError):
            line.sendall(start)
            while not select.select([line], [], [], pause)[0]:
                line.sendall(then)
        with suppress(ConnectionError):
            while piece := line.recv(1 << 16):
                answer += piece
    return answer


def head(path="/", length=0):
    return f"POST {path} HTTP/1.1\r\nconnection: close\r\ncontent-length: {length}\r\n".encode()


@pytest.mark.parametrize(
    ("start", "then", "cause"),
    [
        (head(), b"a: b\r\n", b"headers took longer"),
        (head(length=10**6) + b"\r\n", b"a", b"1 KB a second"),
        (head(length=10**6) + b"\r\n" + b"a" * 900_000, b"", b"1 KB a second"),
    ],
    ids=["headers", "body", "stalled body"],
)
def test_a_slow_sender_is_told_so_and_cut_off(impatient, start, then, cause):
    answer = sent(impatient, start, then)
    assert answer.startswith(b"HTTP/1.1 408") and cause in answer


def test_a_reader_that_stops_is_dropped(impatient):
    with socket.create_connection(("127.0.0.1", urlsplit(impatient).port), 60) as line:
        line.sendall(head("/download") + b"\r\n")
        assert DOWNLOAD_ENDED.wait(60)
        received = b""
        with suppress(ConnectionError):
            while piece := line.recv(1 << 20):
                received = received[-100:] + piece
    assert b"end." not in received
    assert b"end." in sent(impatient, head("/download") + b"\r\n")[-100:]


def test_a_connection_that_says_nothing_is_closed(impatient):
    assert sent(impatient, b"") == b""


def test_a_steady_sender_may_take_long_and_none_pays_for_a_busy_server(impatient):
    assert b"size=60000." in sent(impatient, head(length=60_000) + b"\r\n", b"a" * 1000)
    for size in (0, 10**6):
        assert b"size=%d." % size in sent(impatient, head("/late", size) + b"\r\n" + b"a" * size)


def test_headers_are_read_up_to_the_limit_and_endless_ones_are_refused(site):
    start = b"GET /healthz HTTP/1.1\r\nconnection: close\r\nlong: "
    assert sent(site.url, start.ljust(MAX_HEAD - 4, b"a") + b"\r\n\r\n").startswith(b"HTTP/1.1 200")
    chunked = b"POST /sign-in HTTP/1.1\r\ntransfer-encoding: chunked\r\n"
    trailer = chunked + b"content-type: " + FORM.encode() + b"\r\n\r\n1\r\na\r\n0\r\nlong: "
    for endless in (start, b"GET /", trailer):
        status, _, body = sent(site.url, endless, b"a" * 50_000, 0).partition(b"\r\n\r\n")
        assert status.startswith(b"HTTP/1.1 431") and "64 KB" in json.loads(body)["detail"]


def test_an_endless_body_is_refused_while_it_is_being_sent(api):
    flow, piece = api.publish({"say": respond(1)}), b" " * 2**20
    start = f"POST /api/v1{flow.path}/runs HTTP/1.1\r\nauthorization: Bearer {api.token}\r\n"
    for framing, then in [
        (f"content-length: {2**40}", piece),
        ("transfer-encoding: chunked", b"100000\r\n" + piece + b"\r\n"),
    ]:
        answer = sent(api.url, f"{start}connection: close\r\n{framing}\r\n\r\n".encode(), then, 0)
        assert answer.startswith(b"HTTP/1.1 413") and b"10 MB" in answer
    assert flow.runs() == []


def test_a_compressed_body_is_refused_as_such(api):
    flow = api.publish({"say": respond(1)}, "webhook")
    answer = flow.deliver(gzip.compress(b"{}"), {"content-encoding": "gzip"})
    assert "compressed with gzip" in refused(answer, 400, "invalid_json")


@pytest.mark.parametrize("encoding", ["br", "zstd", "gzip, gzip", "identity", "UTF-8"])
def test_an_answer_that_cannot_be_unpacked_is_not_taken_for_text(api, receiver, encoding):
    receiver.answer = lambda _: (200, b"abc", {"content-encoding": encoding})
    is_plain = encoding in ("identity", "UTF-8")
    expected = ("success", None, 0) if is_plain else ("error", "invalid_response", 0)
    assert failure(api.run({"get": call(receiver.url, "GET")})) == expected


def test_a_body_that_breaks_off_starts_no_run(api):
    flow = api.publish({"say": respond(1)})
    start = head(f"/api/v1{flow.path}/runs", 100) + f"authorization: Bearer {api.token}".encode()
    with socket.create_connection(("127.0.0.1", urlsplit(api.url).port)) as line:
        line.sendall(start + b"\r\n\r\n{}")
    whole = flow.run()
    assert [run["id"] for run in flow.runs()] == [whole["id"]]


@contextmanager
def endless_service(start, then, pause):
    """Answers one request with `start`, and then with `then` until the caller hangs up."""

    def serve():
        with suppress(ConnectionError), listener.accept()[0] as line:
            line.recv(1 << 16)
            line.sendall(b"HTTP/1.1 200 OK\r\n" + start)
            while not select.select([line], [], [], pause)[0]:
                line.sendall(then)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.join(30)
        assert not thread.is_alive(), "The connection was left open."


GZIP = b"content-encoding: gzip\r\n\r\n"
ENDLESS = {
    "slow headers": (b"long: ", b"a", 0.02, "timeout"),
    "slow body": (b"\r\n", b"a", 0.02, "timeout"),
    "long header": (b"long: ", b"a" * 10_000, 0, "invalid_response"),
    "many headers": (b"", b"a: b\r\n" * 1000, 0, "invalid_response"),
    "long body": (b"\r\n", b"a" * 2**20, 0, "too_large"),
    "long gzip": (GZIP, gzip.compress(bytes(2**20)) * 1000, 0, "too_large"),
}


@pytest.mark.parametrize("case", ENDLESS)
def test_an_answer_that_never_ends_fails_its_step_and_is_hung_up_on(api, receiver, case):
    api.run({"load_the_client": call(receiver.url, "GET")})
    start, then, pause, code = ENDLESS[case]
    policy = {"attempts": 1, "timeout_ms": 1000 if pause else 60_000}
    with endless_service(start, then, pause) as url:
        assert failure(api.run({"get": call(url, "GET", policy=policy)})) == ("error", code, 0)
