"""Drafts, versions and switches, through the REST API."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from ruamel.yaml import YAML

from tests.support.api import Flow, at_once, document, ok, refused


def saying(word):
    return {"answer": {"type": "respond", "config": {"body": word}}}


def test_a_draft_saved_as_yaml_reads_back_as_json_and_as_yaml(api):
    text = """
name: Plain words
variables: {b: no, a: on, day: 2027-01-05, big: 9007199254740993, price: 19.990}
trigger: {type: manual, next: answer}
steps: {answer: {type: respond}}
"""
    path = f"{api.s}/flows/words"
    assert ok(api.put(path, content=text), 200)["problems"] == []
    variables = '{"b":"no","a":"on","day":"2027-01-05","big":9007199254740993,"price":19.990}'
    assert variables in api.get(path).text
    again = api.get(path, headers={"accept": "application/yaml"}).text
    assert YAML(typ="safe").load(again)["name"] == "Plain words"
    assert ok(api.put(path, content=again))["revision"] == 1


def test_a_draft_with_errors_is_saved_but_not_published(api):
    flow = api.draft("a: {type: eval, config: {expression: '{{ 1 }}'}, policy: {attempts: 11}}")
    assert set(flow.problems[0]) == {"severity", "code", "step", "field", "message"}
    assert ("a", "policy.attempts") in [(p["step"], p["field"]) for p in flow.problems]
    answer = api.post(f"{flow.path}/publish")
    refused(answer, 422, "invalid_flow")
    assert answer.json()["problems"] == flow.problems
    assert api.every(f"{flow.path}/versions") == []
    refused(api.post(f"{flow.path}/enable"), 409, "not_published")
    refused(api.post(f"{flow.path}/runs"), 409, "not_published")


def test_of_edits_to_the_same_revision_only_one_is_saved(api):
    flow = api.draft(saying("first"))
    seen = {"if-match": api.get(flow.path).headers["etag"]}
    answers = at_once(4, lambda n: api.put(flow.path, json=document(saying(n)), headers=seen))
    statuses = [answer.status_code for answer in answers]
    assert sorted(statuses) == [200, 409, 409, 409]
    assert ok(api.get(flow.path))["steps"] == saying(statuses.index(200))
    refused(api.post(f"{flow.path}/publish", headers=seen), 409, "stale_draft")
    refused(api.put(flow.path, json={}, headers={"if-match": "soon"}), 422)


def test_if_match_star_saves_only_over_a_draft_that_exists(api):
    path, any_one = f"{api.s}/flows/maybe", {"if-match": "*"}
    refused(api.put(path, json=document(saying(1)), headers=any_one), 404)
    ok(api.put(path, json=document(saying(1))))
    ok(api.put(path, json=document(saying(2)), headers=any_one))


def test_a_name_is_unique_in_its_solution_ignoring_case_and_outer_spaces(api):
    api.draft(saying(1), name="Große Sache")
    twin = document(saying(1), name="  GROSSE sache ")
    refused(api.put(f"{api.s}/flows/twin", json=twin), 409, "name_taken")
    ok(api.put("/solutions/other", json={"name": "Other"}))
    ok(api.put("/solutions/other/flows/twin", json=twin))


def test_runs_use_the_deployed_version_and_an_old_one_can_be_deployed_again(api):
    flow = api.publish(saying("one"))
    api.draft(saying("two"), slug=flow.slug)
    assert flow.run()["output"] == "one"
    assert ok(api.post(f"{flow.path}/publish"), 201) == {"version": 2, "problems": []}
    assert (flow.run()["version"], flow.run()["output"]) == (2, "two")
    assert ok(api.post(f"{flow.path}/versions/1/deploy"))["version"] == 1
    assert (flow.run()["version"], flow.run()["output"]) == (1, "one")
    listed = api.every(f"{flow.path}/versions", limit=1)
    assert [(each["version"], each["deployed"]) for each in listed] == [(2, False), (1, True)]
    assert ok(api.get(f"{flow.path}/versions/1"))["steps"] == saying("one")
    assert ok(api.get(flow.path))["steps"] == saying("two")
    for number in (0, 3, 10**30):
        refused(api.post(f"{flow.path}/versions/{number}/deploy"), 404)


def test_publishing_at_once_gives_each_its_own_number(api):
    flow = api.draft(saying(1))
    numbers = at_once(4, lambda _: ok(api.post(f"{flow.path}/publish"))["version"])
    assert sorted(numbers) == [1, 2, 3, 4]


def test_a_run_finishes_on_the_version_it_began_with(api, receiver):
    receiver.hold()
    call = {"call": {"type": "http_request", "config": {"url": receiver.url}, "next": "answer"}}
    flow = api.publish(call | saying("old"))
    run_id = flow.start()
    receiver.has(1)
    api.publish(call | saying("new"), slug=flow.slug)
    receiver.released.set()
    assert (api.ended(run_id)["output"], flow.run()["output"]) == ("old", "new")


def test_a_published_flow_is_off_until_enabled_and_runs_by_hand_meanwhile(api):
    flow = api.draft(saying(1))
    ok(api.post(f"{flow.path}/publish"))
    assert ok(api.get(f"{flow.path}/status"))["enabled"] is False
    assert flow.run()["status"] == "success"
    assert ok(api.post(f"{flow.path}/enable"), 200)["enabled"] is True
    assert ok(api.post(f"{flow.path}/disable"), 200)["enabled"] is False


def test_flows_are_listed_in_pages(api):
    for slug in "cab":
        api.draft(saying(1), slug=slug)
    first = ok(api.get(f"{api.s}/flows?limit=2"))
    rest = ok(api.get(f"{api.s}/flows", params={"limit": 2, "cursor": first["next"]}))
    assert [each["slug"] for each in first["items"] + rest["items"]] == ["a", "b", "c"]
    assert rest["next"] is None


def test_deleting_waits_for_open_runs_and_takes_runs_and_webhook_with_it(api):
    flow = api.publish("pause: {type: delay, config: {duration: 1h}}", "webhook")
    run_id = ok(flow.deliver(), 202)["run_id"]
    refused(api.delete(flow.path), 409, "open_runs")
    ok(api.post(f"/runs/{run_id}/cancel"))
    api.ended(run_id)
    ok(api.delete(flow.path), 204)
    for answer in (api.get(flow.path), api.get(f"/runs/{run_id}"), flow.deliver()):
        refused(answer, 404)
    again = api.publish(saying(1), "webhook", slug=flow.slug)
    refused(flow.deliver(), 404)
    assert again.runs() == []


BAD_DOCUMENTS = {
    "broken YAML": ("name: a\nsteps: [1,\n  b: }", 422, "Line 3"),
    "broken JSON": ('{"name": "a",\n "steps": }', 422, "Line 2"),
    "a repeated key": ("name: a\nname: b", 422, "'name'"),
    "a list": ("[]", 422, "not a list"),
    "nothing": ("", 422, "empty"),
    "not UTF-8": (b"name: \xff", 422, "UTF-8"),
    "half a character": ('{"name": "\\ud800"}', 422, "UTF-8"),
    "a tag": ("name: !env NAME", 422, "!env"),
    "oversized": ("name: " + "a" * 2**20, 413, "1 MB"),
    "far oversized": ("a" * 11 * 2**20, 413, "10 MB"),
    "too deep": ('{"a":' * 101 + "1" + "}" * 101, 422, "100 levels"),
    "far too deep": ("a: " + "[" * 200 + "]" * 200, 422, "100 levels"),
}


@pytest.mark.parametrize("case", BAD_DOCUMENTS)
def test_an_unreadable_document_is_refused_with_its_cause_and_nothing_is_stored(api, case):
    text, status, cause = BAD_DOCUMENTS[case]
    kept = api.draft(saying("kept"))
    for flow in (kept, Flow(api, "new")):
        assert cause in refused(api.put(flow.path, content=text), status)
    assert [each["slug"] for each in api.every(f"{api.s}/flows")] == [kept.slug]
    assert ok(api.get(kept.path))["steps"] == saying("kept")


def test_the_server_answers_others_while_it_reads_a_long_document(api):
    broken_at_its_end, answered = "a: [" + "[[]]," * 95_000, 0
    with ThreadPoolExecutor(1) as pool:
        saving = pool.submit(api.put, f"{api.s}/flows/long", content=broken_at_its_end)
        while not saving.done():
            answered += api.get(f"{api.url}/healthz").is_success
    refused(saving.result(), 422, "invalid_yaml")
    assert answered > 2


def test_a_bad_slug_is_refused(api):
    for slug in ("Capital", "a%20b", "a%00", "x" * 64):
        refused(api.put(f"{api.s}/flows/{slug}", json=document(saying(1))), 422, "invalid_slug")
        refused(api.put(f"/solutions/{slug}", json={}), 422, "invalid_slug")


def test_flows_are_listed_by_label(api):
    for slug, labels in {"a": ["finance"], "b": ["sales"], "c": ["sales", "finance"]}.items():
        api.draft({"only": {"type": "respond"}}, slug=slug, labels=labels)
    found = api.every(f"{api.s}/flows", label="finance", limit=1)
    assert [flow["slug"] for flow in found] == ["a", "c"]
    in_use = [{"name": "finance", "flows": 2}, {"name": "sales", "flows": 2}]
    assert api.every(f"{api.s}/labels") == in_use
    ok(api.put("/solutions/other"))
    assert api.every("/solutions/other/labels") == []
