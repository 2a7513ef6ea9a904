"""A flow does after a rename or a paste what it did before."""

import random

import pytest

from headrace.base.errors import Conflict
from headrace.engine.controls.run_actions import retry
from headrace.engine.flows.checker import check
from headrace.features.editor.pasting import paste
from headrace.features.editor.renaming import rename_step
from tests.support.api import document
from tests.support.walking import walked

IDS = ["a", "a_2", "a_9", "b", "m", "price", "z", "zz"]
JOINED = """
price: {type: eval, config: {expression: "10"}, next: both}
tax: {type: condition, config: {test: "true"}, next: {then: both}}
both: {type: join, next: say}
say: {type: respond, config: {body: "%s"}}
"""


def joined(body):
    trigger = {"type": "manual", "next": ["price", "tax"]}
    return document(JOINED % body) | {"name": "Joined", "trigger": trigger}


def random_flow(rng):
    """Branches that compute, set variables and meet in Joins, and a last step that reads them."""
    steps, paths = {}, {}
    for number, name in enumerate(rng.sample(IDS, 6)):
        sources = rng.sample(list(steps), min(len(steps), rng.choice([0, 0, 1, 2, 3])))
        paths[name] = [""]
        if len(sources) > 1:
            step = {"type": "join"}
            paths[name] += [f".{source}{path}" for source in sources for path in paths[source]]
        elif rng.random() < 0.5:
            step = {"type": "set_variable", "config": {"values": {"shared": number}}}
        else:
            reads = [f"$['{source}']{rng.choice(paths[source])}" for source in sources]
            formula = f"[{', '.join([str(number), '$.vars.rate', *reads])}]"
            step = {"type": "eval", "config": {"expression": formula}}
        steps[name] = step | {"next": ["say"]}
        for source in sources:
            steps[source]["next"].append(name)
    reads = [f"$.{name}{path}" for name in steps for path in paths[name] if rng.random() < 0.4]
    body = [f"{{{{ text({read}) }}}}" for read in [*reads, "$.vars.shared ?? 0"]]
    steps["say"] = {"type": "respond", "config": {"body": body}}
    return started({"name": "Random", "variables": {"rate": 3, "unread": 1}}, steps)


def started(flow, steps):
    followers = {name for step in steps.values() for name in step.get("next", ())}
    first = [name for name in steps if name not in followers]
    return flow | {"trigger": {"type": "manual", "next": first}, "steps": steps}


def answer(flow):
    walk = walked(flow).walk
    assert walk.status == "success", walk.error
    return walk.response.body


@pytest.mark.parametrize("seed", range(4))
def test_no_series_of_renames_changes_the_answer(seed):
    rng = random.Random(seed)
    for _ in range(20):
        flow = random_flow(rng)
        before = answer(flow)
        for _ in range(4):
            free = [name for name in IDS if name not in flow["steps"]]
            flow = rename_step(flow, rng.choice(list(flow["steps"])), rng.choice(free))
            assert answer(flow) == before, flow


@pytest.mark.parametrize("seed", range(4))
def test_pasted_steps_answer_as_they_did_whatever_the_flow_has(seed):
    rng = random.Random(seed)
    for _ in range(20):
        flow, into = random_flow(rng), random_flow(rng)
        into["variables"] = rng.choice([{}, {"rate": 3}, {"rate": 4}])
        pasted = paste(flow, into, [])
        assert not pasted["steps"].keys() & into["steps"].keys()
        assert not pasted["variables"].keys() & {"unread", *into["variables"]}
        variables = into["variables"] | pasted["variables"]
        assert answer(started(into | {"variables": variables}, pasted["steps"])) == answer(flow)


def test_a_joins_key_follows_a_rename_unless_the_join_is_read_whole():
    steps = rename_step(joined("{{ $.both['price']-1 }}"), "price", "cost")["steps"]
    assert steps["say"]["config"] == {"body": "{{ $.both['cost']-1 }}"}
    assert "config" not in steps["both"]
    renamed = rename_step(joined("{{ $.both }}"), "price", "cost")
    assert renamed["steps"]["both"]["config"] == {"keys": {"cost": "price"}}
    assert rename_step(renamed, "cost", "price") == joined("{{ $.both }}")


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("$.both.price", []),
        ("$.both.error ?? 0", []),
        ("$.both.cost", [("error", "unknown_field")]),
        ("$.both.cost ?? 0", [("warning", "unknown_field")]),
        ("$.both.tax.reslut", [("error", "unknown_field")]),
    ],
)
def test_the_checker_sees_through_a_join(path, found):
    assert [(each.severity, each.code) for each in check(joined(f"{{{{ {path} }}}}"))] == found


def test_a_renamed_dedupe_step_keeps_its_keys_and_a_copy_has_its_own(harness):
    def status(steps):
        return harness.publish(steps, slug="orders", name="Orders").run()["status"]

    flow = document("once: {type: dedupe, config: {key: 7}}")
    assert status(flow["steps"]) == "success"
    for old, new in [("once", "first"), ("first", "single")]:
        flow = rename_step(flow, old, new)
        assert status(flow["steps"]) == "duplicate"
    assert status(paste(flow, {}, [])["steps"]) == "duplicate", "It was cut and pasted."
    assert status(paste(flow, flow, [])["steps"]) == "success"
    flow["steps"]["once"] = {"type": "dedupe", "config": {"key": 7}}
    assert "shared_keys" in [each.code for each in check(flow)]


def test_a_retry_on_the_current_version_does_not_repeat_a_renamed_write(harness, receiver):
    post = {"type": "http_request", "config": {"method": "POST", "url": receiver.url}}
    flow = document({"post": post | {"next": "stop"}, "stop": {"type": "fail"}})
    run = harness.publish(flow["steps"], slug="orders", name="Orders").run()
    harness.publish(rename_step(flow, "post", "order")["steps"], slug="orders", name="Orders")
    with pytest.raises(Conflict, match="'post' is renamed to 'order'"):
        harness.call(retry(harness.engine, harness.scope, run["id"], current_version=True))
    assert len(receiver.requests) == 1


def test_a_variable_that_cannot_be_brought_along_is_named():
    steps = {"a": {"type": "eval", "config": {"expression": "$.vars[$.trigger.name]"}}}
    pasted = paste({"steps": steps, "variables": {"x": 1, "y": 2}}, {"variables": {"x": 5}}, [])
    assert pasted["variables"] == {"y": 2}
    assert "'x'" in pasted["notes"][0]
