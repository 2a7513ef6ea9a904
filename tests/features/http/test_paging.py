"""`paginate`: every row once, or a failure."""

from urllib.parse import parse_qsl, urlsplit

import pytest

from headrace.engine.declarations.registry import step_types
from tests.support.calls import call, failure, paths, respond
from tests.support.connections import connect

ROWS = list(range(5))
CURSOR = {"type": "cursor", "rows": "$.body.rows", "next": "$.body.next", "into": "body"}


def fetch(api, url, paginate, method="GET", **more):
    step = call(url, method, "say", paginate=paginate, **more)
    return api.run({"all": step, "say": respond("{{ [$.all.body, $.all.pages] }}")})


def asked(received, name, default=None):
    return dict(parse_qsl(urlsplit(received.path).query)).get(name, default)


def test_pages_fetched_by_post_each_get_the_filter_and_a_key_of_their_own(api, receiver):
    def answer(received):
        at = received.json.get("cursor", 0)
        return 200, {"rows": ROWS[at : at + 2], "next": at + 2 if at < 4 else None}

    receiver.answer = answer
    assert fetch(api, receiver.url, CURSOR, "POST", body={"open": True})["output"] == [ROWS, 3]
    assert [sent.json["open"] for sent in receiver.requests] == [True] * 3
    assert len({sent.headers["idempotency-key"] for sent in receiver.requests}) == 3


@pytest.mark.parametrize(
    ("second", "more", "code"),
    [
        ((500, {}), {}, "http_status"),
        ((200, {"rows": [2], "next": "a"}), {}, "paging_failed"),
        ((200, {"rows": {}, "next": None}), {}, "paging_failed"),
        ((200, {"error": "busy"}), {}, "missing_value"),
        ((200, {"rows": [2], "more": True}), {"more": "$.body.more"}, "paging_failed"),
        ((200, {"rows": [2], "next": "b"}), {"max_pages": 2}, "page_limit"),
    ],
)
def test_a_part_is_never_given_as_the_whole(api, receiver, second, more, code):
    receiver.script((200, {"rows": [1], "next": "a", "more": True}), second)
    assert failure(fetch(api, receiver.url, CURSOR | more, "POST")) == ("error", code, 0)
    assert len(receiver.requests) == 2


@pytest.mark.parametrize(
    ("paginate", "sent"),
    [
        ({"type": "page"}, ["1", "2", "3", "4"]),
        ({"type": "page", "size": 2, "max_pages": 3}, ["1", "2", "3"]),
        ({"type": "offset"}, ["0", "2", "4", "5"]),
    ],
)
def test_numbers_and_offsets_go_on_until_an_empty_or_short_page(api, receiver, paginate, sent):
    def answer(received):
        at = int(asked(received, "offset") or 2 * int(asked(received, "page")) - 2)
        return 200, ROWS[at : at + 2]

    receiver.answer = answer
    assert fetch(api, f"{receiver.url}/?q=x", paginate)["output"] == [ROWS, len(sent)]
    assert paths(receiver) == [f"/?q=x&{paginate['type']}={each}" for each in sent]


@pytest.mark.parametrize("kind", ["page", "offset"])
def test_a_negative_start_is_refused(kind):
    def faults(start):
        step = call("https://example.com", "GET", paginate={"type": kind, "start": start})
        return [field for field, _ in step_types()["http_request"].check(step["config"])]

    assert (faults(-1), faults(0)) == (["paginate.start"], [])


def test_a_server_that_ignores_the_page_number_fails_the_step(api, receiver):
    receiver.script((200, ROWS))
    assert failure(fetch(api, receiver.url, {"type": "page"})) == ("error", "paging_failed", 0)


def test_links_are_followed_with_the_key_and_within_the_rate_limit(api, receiver):
    def answer(received):
        at, key = int(asked(received, "at", 0)), asked(received, "key")
        link = f'</v1/x>; title="a, rel=next"; rel=prev, <?at={at + 1}&key={key}>; rel="next"'
        return 200, [at], {"link": link} if at < 2 else {}

    receiver.answer = answer
    auth = {"type": "query", "name": "key", "value": "the-key"}
    connect(api, f"{receiver.url}/v1", auth, rate_limit={"calls": 2, "per": "2500ms"})
    run = fetch(api, "/rows", {"type": "link"}, connection="crm", policy={"timeout_ms": 2000})
    assert run["output"] == [[0, 1, 2], 3]
    assert paths(receiver) == [f"/v1/rows?{at}key=the-key" for at in ("", "at=1&", "at=2&")]


def test_a_link_to_another_origin_is_not_followed(api, receiver):
    elsewhere = receiver.url.replace("http:", "https:")
    receiver.script((200, [1], {"link": f"<{elsewhere}/2>; rel=next"}))
    assert failure(fetch(api, receiver.url, {"type": "link"})) == ("error", "paging_failed", 0)


@pytest.mark.parametrize(
    ("kind", "path", "rest", "sign"),
    [
        ("cursor", "$.body.cursor", {"meta": {"nextPageToken": "a"}}, "$.body.meta.nextPageToken"),
        ("cursor", "$.body.ofset", {"offset": "a"}, "$.body.offset"),
        ("link", "$.body.links.nxt", {"links": {"next": "/2"}}, "$.body.links.next"),
        ("cursor", "$.body.next", {"text": "a", "has_more": False, "prev_cursor": "a"}, None),
        ("cursor", "$.body.nextPageToken", {"nextSyncToken": "a"}, None),
        ("cursor", "$.body.next ?? null", {"next_billing": "2027-02-01"}, None),
    ],
)
def test_a_mistyped_next_is_told_from_an_only_page(api, receiver, kind, path, rest, sign):
    receiver.script((200, {"rows": [{"next": 1}]} | rest))
    run = fetch(api, receiver.url, {"type": kind, "rows": "$.body.rows", "next": path})
    if sign:
        assert run["error"]["code"] == "paging_failed" and sign in run["error"]["message"]
    else:
        assert run["output"] == [[{"next": 1}], 1]
