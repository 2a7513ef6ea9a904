from dataclasses import astuple
from decimal import Decimal

import pytest

from headrace.features.editor.changes import compare, overlay


def flow(steps, **more):
    return {"name": "A", "trigger": {"type": "manual", "next": "a"}, "steps": steps} | more


def step(value, **more):
    return {"type": "eval", "config": {"value": value}} | more


def fields(old, new):
    (change,) = compare(flow({"a": old}), flow({"a": new})).steps
    return list(map(astuple, change.fields))


def test_steps_are_added_removed_or_changed():
    old = flow({"a": step(1, next="b"), "b": step(2), "same": step(0)})
    new = flow({"a": step(1, next="c"), "c": step(3), "same": step(0)}, name="B")
    found = compare(old, new)
    states = {name: mark["state"] for name, mark in found.marks.items()}
    assert states == {"a": "changed", "b": "removed", "c": "added"}
    assert list(map(astuple, found.flow)) == [("name", "changed", "A", "B")]
    assert astuple(found.steps[0].fields[0]) == ("next.done", "changed", "b", "c")
    drawn = overlay(old, new)["steps"]
    assert set(drawn) == {"a", "b", "c", "same"}
    assert drawn["a"]["next"] == {"done": ["c", "b"]}


def test_another_spelling_of_the_same_flow_is_no_change():
    long = step(1, next={"done": ["b"], "error": []}, active=True, policy={}, title="")
    assert not compare(flow({"a": step(1, next="b")}), flow({"a": long}, labels=[], settings=None))


def test_moving_a_step_changes_only_the_layout():
    found = compare(flow({"a": step(1)}), flow({"a": step(1, position=[5, 5])}))
    assert (found.flow, found.steps, found.moved) == ([], [], True)


@pytest.mark.parametrize(
    ("old", "new"), [(1, True), (1, "1"), (2**64, 2**64 + 1), (Decimal("1.0"), 1), (None, {})]
)
def test_values_that_only_look_alike_differ(old, new):
    assert fields(step(old), step(new)) == [("config.value", "changed", old, new)]


def test_a_change_is_named_by_its_deepest_field():
    old, new = step([{"x": 1, "y": 2}]), step([{"x": 1, "z": None}], policy={"attempts": 3})
    assert fields(old, new) == [
        ("config.value.0.y", "removed", 2, None),
        ("config.value.0.z", "added", None, None),
        ("policy.attempts", "added", None, 3),
    ]


def test_the_order_of_a_users_keys_counts():
    assert fields(step({"x": 1, "y": 2}), step({"y": 2, "x": 1})) == [
        ("config.value (order)", "changed", ["x", "y"], ["y", "x"])
    ]


def test_a_first_version_and_a_broken_draft_can_be_compared():
    assert [c.state for c in compare(None, flow({"a": step(1)})).steps] == ["added", "added"]
    broken = {"trigger": 5, "steps": {"a": [], "b": {"next": {"done": [{}]}}}, "notes": "x"}
    assert set(compare(flow({"a": step(1)}), broken).marks) == {"trigger", "a", "b"}
