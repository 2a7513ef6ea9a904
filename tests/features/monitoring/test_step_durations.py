"""A step's time runs from its start to its end, with its working time beside it."""

import re

import pytest

from tests.support.api import ok
from tests.support.history import counted
from tests.support.pages import page_client


def test_waits_and_backoff_count_in_a_steps_duration(site, api, receiver):
    receiver.script((429, {}), (200, {}))
    child = api.publish({"pause": {"type": "delay", "config": {"duration": "300ms"}}})
    policy = {"attempts": 2, "backoff_ms": 300}
    flow = api.publish(
        {
            "add": {"type": "eval", "config": {"expression": "1"}, "next": "call"},
            "call": {"type": "subflow", "config": {"flow": child.slug}, "next": "fetch"},
            "fetch": {
                "type": "http_request",
                "config": {"url": receiver.url},
                "policy": policy,
                "next": "pause",
            },
            "pause": {"type": "delay", "config": {"duration": "300ms"}},
        }
    )
    run = flow.run()
    steps = api.steps(run)
    counted(site)
    means = {each["step"]: each for each in ok(api.get(f"{flow.path}/analytics"))["steps"]}
    assert steps["add"]["duration_ms"] == steps["add"]["working_ms"]
    for name in ("call", "fetch", "pause"):
        step, mean = steps[name], means[name]
        assert step["duration_ms"] >= 300 and step["duration_ms"] > step["working_ms"]
        assert mean["mean_ms"] == pytest.approx(step["duration_ms"], rel=0.01)
        assert mean["mean_working_ms"] < mean["mean_ms"]


def test_a_wait_that_timed_out_says_so_and_after_how_long(api):
    wait = {"type": "wait", "config": {"key": "k", "timeout": "300ms"}, "next": {"timeout": "end"}}
    run = api.run({"ask": wait, "end": {"type": "respond"}})
    with page_client(api) as person:
        page = person.get(f"runs/{run['id']}").text
    assert 'data-step="ask" data-state="warning"' in page
    assert re.search(r"Timed out after \d", page)
