"""Importing an OpenAPI description, and the requests that its actions send."""

import json

import pytest

from headrace.base.errors import Invalid
from headrace.features.integrations.openapi import parse_description
from headrace.features.integrations.store import decode_operation
from tests.support.api import ok, refused
from tests.support.apps import SHOP, act
from tests.support.calls import failure
from tests.support.connections import connect
from tests.support.receiver import DROP

LIST, OBJECT = ["a b", "c,d"], {"x": 1, "y": True}


def only(whole):
    (action,) = parse_description(
        whole if type(whole) is bytes else json.dumps(whole).encode()
    ).actions
    return decode_operation(action["operation"])


@pytest.mark.parametrize(
    ("parameter", "value", "url"),
    [
        ({"in": "path"}, "a/b?", "/a%2Fb%3F"),
        ({"in": "path"}, OBJECT, "/x,1,y,true"),
        ({"in": "path", "style": "label", "explode": True}, LIST, "/.a%20b.c%2Cd"),
        ({"in": "path", "style": "matrix"}, LIST, "/;p=a%20b,c%2Cd"),
        ({"in": "query"}, LIST, "/?p=a%20b&p=c%2Cd"),
        ({"in": "query"}, OBJECT, "/?x=1&y=true"),
        ({"in": "query", "explode": False}, LIST, "/?p=a%20b,c%2Cd"),
        ({"in": "query", "style": "pipeDelimited"}, LIST, "/?p=a%20b%7Cc%2Cd"),
        ({"in": "query", "style": "deepObject"}, OBJECT, "/?p%5Bx%5D=1&p%5By%5D=true"),
        ({"in": "query", "allowReserved": True}, "a/b&c", "/?p=a/b%26c"),
        ({"in": "query", "content": {"application/json": {}}}, [1], "/?p=%5B1%5D"),
    ],
)
def test_a_parameter_is_written_as_its_style_says(parameter, value, url):
    path = "/{p}" if parameter["in"] == "path" else "/"
    paths = {path: {"get": {"parameters": [{"name": "p"} | parameter]}}}
    assert only({"openapi": "3.1.0", "paths": paths}).request({"p": value}).url == url


def test_version_2_in_yaml_has_its_own_lists_and_forms():
    operation = only(b"""
swagger: 2.0
x-list: &list {type: array, items: {type: string, enum: [no, 2027-01-05]}}
parameters: {tags: {<<: *list, name: tags, in: query}}
paths:
  /pets:
    parameters: [$ref: '#/parameters/tags']
    post:
      parameters:
        - {<<: *list, name: toys, in: formData, collectionFormat: multi}
        - {name: X-Trace, in: header, type: string}
""")
    assert operation.schema["properties"]["tags"]["items"]["enum"] == ["no", "2027-01-05"]
    request = operation.request({"tags": ["a", "b"], "toys": ["c", "d"], "X-Trace": 1})
    assert (request.url, request.body) == ("/pets?tags=a,b", b"toys=c&toys=d")
    assert request.headers["x-trace"] == "1" and "urlencoded" in request.headers["content-type"]
    with pytest.raises(Invalid, match="control character"):
        operation.request({"X-Trace": "a\r\nb: c"})


def test_recursion_is_cut_short_and_nothing_is_fetched(receiver):
    node, remote = {"$ref": "#/node"}, {"$ref": f"{receiver.url}/more.json"}
    members = {f"m{n}": node for n in range(5)} | {"far": remote, "id": {"readOnly": True}}
    post = {"requestBody": {"content": {"application/json": {"schema": node}}}}
    paths = {"/{m0}": {"post": post, "get": {"parameters": [remote]}}}
    whole = {"openapi": "3.0.0", "paths": paths, "node": {"allOf": [node, {"properties": members}]}}
    operation = only(whole)
    assert list(operation.inputs) == ["m0", "body_m0", "m1", "m2", "m3", "m4", "far"]
    assert len(json.dumps(operation.schema)) < 50_000 and not receiver.requests
    assert parse_description(json.dumps(whole).encode()).skipped[0]["name"] == "GET /{m0}"


@pytest.mark.parametrize(
    ("raw", "said"),
    [
        (b"", "not OpenAPI 2 or 3"),
        (b'{"openapi": ', "not valid JSON or YAML"),
        (b"a: b\n c: d", "line 2"),
        (b"[" * 200, "100 levels"),
        (b"openapi: 3.0.0\npaths: [1]", "no operation"),
    ],
)
def test_a_bad_description_is_refused_with_the_cause(raw, said):
    with pytest.raises(Invalid, match=said):
        parse_description(raw)


def test_an_imported_action_is_checked_sent_and_kept_while_in_use(api, receiver):
    shop = f"{api.s}/integrations/shop"
    assert ok(api.put(shop, json=SHOP))["chosen"] == 2
    connect(api, f"{receiver.url}/v1")
    for step, said in (
        (act("shop.POST /order"), "Did you mean 'shop.POST /orders'?"),
        (act("shop.POST /orders", item="a", cuont=1), "Did you mean 'count'?"),
        (act("shop.POST /orders"), "'item' is required."),
    ):
        (problem,) = api.draft({"it": step}).problems
        assert problem["severity"] == "error" and said in problem["message"]
    write = api.publish({"it": act("shop.POST /orders", item="tea", count=2**70)})
    read = api.publish({"it": act("shop.GET /orders/{id}", id="{{ $.trigger.id }}")})
    assert api.steps(write.run())["it"]["output"]["body"] == {"ok": True}
    read.run({"id": "a/b,c"})
    posted, got = receiver.requests
    assert (posted.path, posted.json) == ("/v1/orders", {"item": "tea", "count": 2**70})
    assert posted.headers["idempotency-key"] and got.path == "/v1/orders/a%2Fb%2Cc"
    assert failure(read.run({"id": ".."})) == ("error", "invalid_input", 0)
    receiver.script(DROP)
    assert failure(write.run()) == ("error", "outcome_unknown", 1)
    assert failure(read.run({"id": 1})) == ("error", "connection_lost", 0)

    refused(api.delete(shop), 409, "in_use")
    refused(api.put(f"{shop}/operations", json={"chosen": ["POST /orders"]}), 409, "in_use")
    refused(api.put(shop, json=SHOP | {"paths": {"/new": {"get": {}}}}), 409, "in_use")
    grown = ok(api.put(shop, json=SHOP | {"paths": SHOP["paths"] | {"/new": {"get": {}}}}))
    assert (grown["operations"], grown["chosen"], len(grown["used_by"])) == (3, 2, 2)
    assert "not chosen" in api.draft({"it": act("shop.GET /new")}).problems[0]["message"]
