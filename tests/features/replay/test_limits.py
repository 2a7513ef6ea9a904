"""Past a limit, a replay says so. It never says `same`."""

import asyncio
from types import SimpleNamespace

import pytest

from headrace.base import data
from headrace.deploy.assembly import open_engine
from headrace.engine.flows.drafts import get_flow
from headrace.features.replay import player, report
from headrace.features.replay.replayer import Replayer
from headrace.features.replay.wording import summary
from tests.support.api import refused
from tests.support.calls import loop, respond
from tests.support.replaying import replay
from tests.support.servers import block_on


def replayed_here(site, flow):
    """In this process, where a limit can be lowered."""
    ((version_id,),) = site.sql("SELECT deployed_id::text FROM flows WHERE slug = $1", flow.slug)

    async def work():
        async with open_engine(site.settings.model_copy(update={"slots": 0})) as engine:
            scope = (await engine.versions.get(version_id)).scope
            row = await get_flow(scope, flow.slug)
            return await report.replay_draft(engine, scope, row, data.decode(row.draft), 100)

    return block_on(work())


def test_a_run_of_over_16_mb_cannot_be_judged_and_the_others_still_are(api):
    flow = api.publish({"loud": {"type": "eval", "config": {"expression": "upper($.trigger.a)"}}})
    runs = [flow.run({"a": "x" * size}) for size in (600_000, 8_500_000, 1)]
    found = replay(flow)
    assert [run["verdict"] for run in found] == ["same", "unknown", "same"]
    assert "larger than the 16 MB" in found[1]["findings"][0]["message"]
    assert "16 MB" in refused(api.get(f"/runs/{runs[1]['id']}/case"), 409)


def test_a_run_with_too_many_results_cannot_be_judged(api, site, monkeypatch):
    assert player.MAX_ENTRIES == 200_000
    monkeypatch.setattr(player, "MAX_ENTRIES", 100)
    steps = {"each": loop("{{ range($.trigger.n) }}", "pass", limit=5000)}
    flow = api.publish(steps | {"pass": {"type": "eval", "config": {"expression": "1"}}})
    flow.run({"n": 5000}), flow.run({"n": 10})
    short, long = replayed_here(site, flow)["runs"]
    assert (short["verdict"], long["verdict"]) == ("same", "unknown")
    assert long["findings"][0]["message"].endswith("a replay stops after 100 results.")


def test_at_the_time_limit_the_report_has_what_was_replayed_and_says_so(api, site, monkeypatch):
    flow = api.publish({"say": respond(1)})
    flow.run({"stuck": True}), flow.run({"stuck": False})
    limits, timeout, replay_one = [], asyncio.timeout, Replayer.replay

    def watched(seconds):
        limit = timeout(seconds)
        if seconds == 30:
            limits.append(limit)
        return limit

    async def stuck(self, recording):
        if recording.payload["stuck"]:
            limits[-1].reschedule(0)
            await asyncio.Future()
        return await replay_one(self, recording)

    async def broken(self, recording):
        raise TimeoutError

    monkeypatch.setattr(report, "asyncio", SimpleNamespace(timeout=watched, sleep=asyncio.sleep))
    monkeypatch.setattr(Replayer, "replay", stuck)
    assert summary(replayed_here(site, flow)) == (
        "Of the last run, 1 would go the same way. The time limit came before the rest."
    )
    monkeypatch.setattr(Replayer, "replay", broken)
    with pytest.raises(TimeoutError):
        replayed_here(site, flow)
