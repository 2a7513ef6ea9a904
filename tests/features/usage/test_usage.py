import csv
from decimal import Decimal

import pytest

from headrace.features.usage.amounts import dollars
from tests.support import calls
from tests.support.agents import Agent, generate, tools
from tests.support.api import ok, refused
from tests.support.identities import launchpad
from tests.support.models import Say, call, failure
from tests.support.pages import page_client
from tests.support.platform import platform_admin, set_quotas
from tests.support.receiver import DROP
from tests.support.waiting import until


def usage(api, runs, **params):
    """Once this many runs have been counted."""
    return until(
        lambda: (
            (found := ok(api.get(f"{api.s}/usage", params=params)))["total"]["runs"] == runs
            and found
        )
    )


def by_flow(report, *keys):
    return {row["flow"]: tuple(row[key] for key in keys) for row in report["flows"]}


def test_it_adds_up_across_retries_subflows_and_agents_and_outlives_them(api, models, receiver):
    models.connect(api, prices=[{"model": "small", "input": 0.1, "output": 0.2}])
    child = api.publish({"write": generate(policy={"attempts": 3, "backoff_ms": 0})}, slug="child")
    agent = Agent(api, flows=tools(child)).publish()
    steps = {
        "sub": {"type": "subflow", "config": {"flow": "child"}, "next": "ask"},
        "ask": agent.steps()["it"] | {"next": "own"},
        "own": generate("post"),
        "post": calls.call(receiver.url),
    }
    parent = api.publish(steps, slug="parent")
    models.says(
        *(failure(529), Say("", tokens=(1, 2)), Say("Sub", tokens=(10, 20))),
        *(call("child"), Say("Tool", tokens=(1000, 2000)), "Agent"),
        *(Say("Ha", stop="cut_off", tokens=(7, 9)), Say("Own", tokens=(30, 40))),
    )
    run = parent.run()
    assert run["error"]["code"] == "ai_cut_off"
    assert by_flow(usage(api, 4), "steps")["parent"] == (3,)
    ok(api.post(f"/runs/{run['id']}/retry"))
    assert api.ended(run["id"])["status"] == "success" and len(models.asked) == 8
    until(lambda: by_flow(usage(api, 4), "steps")["parent"] == (4,))

    keys = "runs", "steps", "ai_calls", "input_tokens", "output_tokens", "cost"
    expected = {
        "child": (2, 2, 3, 1011, 2022, 0.0005055),
        "agent:helper": (1, 8, 2, 200, 40, 0.000028),
        "parent": (1, 4, 2, 37, 49, 0.0000135),
    }
    report = usage(api, 4)
    assert by_flow(report, *keys) == expected
    assert [report["total"][key] for key in keys] == [4, 14, 7, 1248, 2111, 0.000547]
    assert report["days"][-1] == {"day": report["until"]} | report["total"]
    assert api.steps(run)["ask"]["output"]["usage"]["cost"] == 0.000528

    for path in (parent.path, agent.path, child.path):
        ok(api.delete(path))
    assert usage(api, 4) == report
    lines = list(csv.DictReader(api.get(f"{api.s}/usage.csv").text.splitlines()))
    assert sum(Decimal(line["cost"]) for line in lines) == Decimal("0.000547")
    ok(api.put("/solutions/other"))
    assert ok(api.get("/solutions/other/usage"))["flows"] == []


def test_a_launchpad_is_charged_for_its_agents_and_their_tools(api, models):
    models.connect(api)
    models.think = lambda asked: call("child") if asked.tools and not asked.results else "Done."
    child = api.publish({"write": generate()}, slug="child")
    parent = api.publish(Agent(api, flows=tools(child)).publish().steps(), slug="parent")
    url = ok(api.put(f"{api.s}/endpoints/ask", json={"flow": "parent"}))["url"]
    key = launchpad(api, endpoints=["ask"])["key"]
    ok(api.post(url, json={}, headers={"authorization": f"Bearer {key}"}), 200)
    parent.run()
    assert usage(api, 6)["total"]["cost"] == 0.0036
    assert by_flow(usage(api, 3, launchpad="desk"), "runs", "ai_calls", "cost") == {
        "parent": (1, 0, 0),
        "agent:helper": (1, 2, 0.0012),
        "child": (1, 1, 0.0006),
    }


def test_an_unknown_cost_is_never_zero(api, models):
    models.connect(api)
    flow = api.publish({"write": generate()})
    models.says("Priced", DROP, failure(401), "Not priced")
    for _ in range(3):
        flow.run()
    models.connect(api, prices=[])
    ok(api.post(f"{flow.path}/test?wait=60"))
    total = usage(api, 3)["total"]
    assert (total["ai_calls"], total["uncounted_calls"], total["unpriced_calls"]) == (3, 1, 2)
    assert (total["cost"], total["known_cost"], total["input_tokens"]) == (None, 0.0006, 200)
    assert ",unknown,0.0006," in api.get(f"{api.s}/usage.csv").text
    with page_client(api) as person:
        for page in ("usage", f"flows/{flow.slug}/analytics"):
            assert "At least $0.0006" in person.get(page).text


def test_the_tenants_quota_stops_calls_until_it_is_raised_or_the_month_ends(site, api, models):
    models.connect(api)
    models.think = lambda asked: "Written."
    flow, agent = api.publish({"write": generate()}), Agent(api).publish()
    with platform_admin(site) as admin:
        set_quotas(admin, api, ai_spend=0.001)
        assert (flow.run()["status"], agent.run()["status"]) == ("success", "success")
        for stopped in (flow.run(), agent.run()):
            assert stopped["error"]["code"] == "ai_spend_quota"
            assert "spent $0.0012 on AI this month, and its quota is" in stopped["error"]["message"]
        assert len(models.asked) == 2

        set_quotas(admin, api, ai_spend=0.0015)
        assert [flow.run()["status"] for _ in range(2)] == ["success", "error"]
    earlier = "UPDATE ai_usage SET day = day - interval '1 month' FROM tenants t"
    site.sql(f"{earlier} WHERE t.id = tenant_id AND t.slug = $1", api.tenant)
    assert flow.run()["status"] == "success"
    models.connect(api, prices=[])
    assert flow.run()["error"]["code"] == "ai_price_unknown"


def test_the_days_are_checked(api):
    assert len(usage(api, 0, since="2024-01-01", until="2024-12-31")["days"]) == 366
    for days in (
        "since=yesterday",
        "since=2020-01-01",
        "since=2024-02-02&until=2024-02-01",
        "until=0001-01-01",
    ):
        refused(api.get(f"{api.s}/usage?{days}"), 422, "invalid_date")
    refused(api.get(f"{api.s}/usage?launchpad=absent"), 404)


@pytest.mark.parametrize(
    ("amount", "shown"),
    [
        ("0", "$0.00"),
        ("1E-7", "$0.0000001"),
        ("0.5", "$0.50"),
        ("0.9999", "$1.00"),
        ("1234.5", "$1,234.50"),
    ],
)
def test_a_small_amount_does_not_look_like_nothing(amount, shown):
    assert dollars(Decimal(amount)) == shown
