"""The HTTP client as a poller or picker uses it, outside any run."""

import pytest

from headrace.engine.sdk import ByPage, Caller, Client, Http, Refusal, Request, StepError
from headrace.tenants.connections.store import save_connection
from headrace.tenants.connections.tables import Connection
from tests.support.calls import paths
from tests.support.receiver import DROP

TOKEN = "the-token-of-the-crm"


@pytest.fixture
def client(harness, receiver):
    given = {"kind": "http", "url": receiver.url, "auth": {"type": "bearer", "token": TOKEN}}
    harness.call(
        save_connection(harness.scope, Connection, "crm", given, lambda k, v: k.model_validate(v))
    )
    caller = Caller(harness.scope)
    return Client(caller, harness.call(caller.connection(Http, "crm")))


def test_a_request_is_signed_and_the_secret_is_masked_in_the_reply(harness, client, receiver):
    receiver.answer = lambda received: (200, {"echo": received.headers["authorization"]})
    reply = harness.call(client.read(Request("GET", "/me")))
    assert receiver.requests[0].headers["authorization"] == f"Bearer {TOKEN}"
    assert "[secret]" in reply.body["echo"] and TOKEN not in reply.body["echo"]


@pytest.mark.parametrize(("how", "unknown"), [("read", False), ("write", True)])
def test_only_a_write_has_an_unknown_outcome_whatever_its_method(
    harness, client, receiver, how, unknown
):
    receiver.script(DROP)
    with pytest.raises(StepError) as raised:
        harness.call(getattr(client, how)(Request("POST", "/search", body={})))
    assert (raised.value.code, raised.value.outcome_unknown) == ("connection_lost", unknown)
    assert len(receiver.requests) == 1


def test_pages_are_read_to_the_end(harness, client, receiver):
    receiver.script((200, [1, 2]), (200, [3]))
    pages = client.pages(Request("GET", "/rows"), ByPage(type="page", size=2))
    assert harness.call(pages.all()) == [1, 2, 3]
    assert paths(receiver) == ["/rows?page=1", "/rows?page=2"]


def test_a_missing_connection_is_refused(harness):
    with pytest.raises(Refusal) as raised:
        harness.call(Caller(harness.scope).connection(Http, "crm"))
    assert raised.value.code == "boundary"
