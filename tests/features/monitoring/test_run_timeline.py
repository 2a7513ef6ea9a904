"""What the run page is made of, asked for without a browser."""

import html
import json
import re

import pytest

from tests.support.pages import page_client

NESTED = """
orders: {type: loop, config: {over: "{{ $.trigger.orders }}"}, next: {each: parts}}
parts: {type: loop, config: {over: "{{ $.orders.item }}", concurrency: 3}, next: {each: big}}
big: {type: condition, config: {test: "{{ $.parts.item > 5 }}"}, next: {then: halve, else: keep}}
halve: {type: eval, config: {expression: "$.parts.item / 2"}}
keep: {type: eval, config: {expression: "$.parts.item"}}
"""


@pytest.fixture
def person(api):
    with page_client(api) as client:
        yield client


def states(page):
    marks = json.loads(html.unescape(re.search(r'data-marks="([^"]*)"', page.text)[1]))
    rows = dict(re.findall(r'data-step="(\w+)" data-state="(\w+)"', page.text))
    assert rows == {step: mark["state"] for step, mark in marks.items()}
    return rows


def test_a_pass_of_a_loop_in_a_loop_shows_its_own_path(api, person):
    path = f"runs/{api.run(NESTED, {'orders': [[1, 9], [8, 2, 3]]})['id']}"
    assert set(states(person.get(path)).values()) == {"success"}
    for at, skipped in {"0.0": "halve", "0.1": "keep", "1.0": "keep", "1.2": "halve"}.items():
        shown = states(person.get(path, params={"pass": f"parts.{at}"}))
        assert [step for step in shown if shown[step] == "skipped"] == [skipped]
    assert "This pass has not run" in person.get(path, params={"pass": "parts.0.7"}).text
    for wrong in ("parts.0", "big.0.0", "orders", "nothing.1", "orders.-1"):
        assert person.get(path, params={"pass": wrong}).status_code == 422


def test_parent_and_child_runs_link_to_each_other(api, person):
    child = api.publish("one: {type: eval, config: {expression: '1'}}")
    parent = api.run({"call": {"type": "subflow", "config": {"flow": child.slug}}})
    (called,) = api.every(f"{api.s}/runs", parent=parent["id"])
    assert f"/runs/{called['id']}" in person.get(f"runs/{parent['id']}").text
    assert f"/runs/{parent['id']}" in person.get(f"runs/{called['id']}").text


def test_a_copied_path_names_the_value_it_is_beside(api, person):
    keys = ["größe", "x-id", "a b", "it's", 'say "x"', "1st", "a-1", "", "a.b", "where", "\\"]
    payload = {key: index for index, key in enumerate(keys)}
    run = api.run("one: {type: eval, config: {expression: '1'}}", payload)
    copied = re.findall(r'data-copy="([^"]+)"', person.get(f"runs/{run['id']}/start").text)
    body = [f"{{{{ {html.unescape(path)} }}}}" for path in copied]
    echoed = api.run({"echo": {"type": "respond", "config": {"body": body}}}, payload)
    assert echoed["output"] == [payload, *payload.values()]


def test_any_value_renders_in_every_view_and_a_missing_one_is_refused(api, person):
    payload = {"empty": {}, "mixed": [{"a": [1]}, 2, [3], None, {}], "long": "é" * 150_000}
    path = f"runs/{api.run('one: {type: eval, config: {expression: $.trigger}}', payload)['id']}"

    def get(source, keys, view="tree"):
        return person.get(f"{path}/value", params={"source": source, "path": keys, "view": view})

    for keys in ("[]", '["empty"]', '["mixed"]', '["mixed",3]', '["long"]'):
        for view in ("tree", "table", "json", "members", "rows", "text"):
            answer = get("0.0.output", keys, view)
            assert answer.status_code == 200 and len(answer.text) < 110_000, (keys, view)
    assert get("0.0.output", "[]", "file").json() == payload
    for source, keys in [
        ("payload", '["mixed",9]'),
        ("payload", '["mixed",-1]'),
        ("payload", "[[]]"),
        ("0.9.output", "[]"),
        ("0.0.changes", "[]"),
        ("one.sent", "[]"),
    ]:
        assert get(source, keys).status_code == 404, (source, keys)
