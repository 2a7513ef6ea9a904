"""A step that writes by a protocol of its own is safe without knowing about `run.unsent`."""

import asyncio

import pytest

from headrace.engine.declarations.registry import step_type, step_types
from headrace.engine.sdk import Config


@pytest.mark.parametrize(
    ("tracks_sending", "code", "tries"), [(False, "outcome_unknown", 1), (True, "timeout", 3)]
)
def test_a_timeout_is_retried_only_if_the_step_says_that_nothing_was_sent(
    harness, monkeypatch, tracks_sending, code, tries
):
    calls = []

    async def hang(config: Config, run):
        calls.append(run)
        await asyncio.Event().wait()

    options = {"group": "Connections", "icon": "globe", "writes": True}
    declared = step_type(hang, tracks_sending=tracks_sending, **options)
    monkeypatch.setitem(step_types(), "hang", declared)
    item = harness.step("hang", policy={"timeout_ms": 20, "attempts": 3, "backoff_ms": 0})
    assert (item["error"]["code"], len(calls)) == (code, tries)
