import json

import pytest

from headrace.engine.runs.store import LEASE_SECONDS
from tests.support import calls
from tests.support.agents import Agent, generate, tools
from tests.support.api import ok, refused
from tests.support.calls import failure, paths, respond
from tests.support.facts import Facts
from tests.support.forms import MANAGER, asking, outsider
from tests.support.models import PROTOCOLS, Say, call
from tests.support.receiver import DROP
from tests.support.waiting import until

AMOUNT = {
    "type": "manual",
    "config": {"inputs": [{"name": "amount", "type": "number", "required": True}]},
}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_an_agent_uses_flows_queries_and_files_and_every_call_is_in_the_trail(
    api, models, protocol
):
    models.connect(api, protocol)
    double = api.publish({"say": respond("{{ $.trigger.amount * 2 }}")}, AMOUNT, "double")
    facts = Facts(api)
    facts.write("CREATE TABLE notes (text text)")
    ok(facts.save("add-note", "INSERT INTO notes VALUES (:text) RETURNING text", "writer"))
    ok(api.put(f"{api.s}/file-stores/docs", json={}))
    for path in ("open/terms.txt", "payroll.txt"):
        ok(api.put(f"{api.s}/file-stores/docs/files/{path}", content=f"All of {path}".encode()))
    agent = Agent(
        api,
        instructions="Be {{ brief }}.",
        flows=tools(double),
        queries=[{"query": "shop/add-note"}],
        files=[{"store": "docs", "folder": "open"}],
    ).publish()
    read = "read_docs_open"
    good = [("double", {"amount": 19.99}), ("shop_add_note", {"text": "{{ 1 }}"})]
    good += [("list_docs_open", {}), (read, {"path": "terms.txt"})]
    bad = [("double", {}), ("duble", {}), ("double", "{oops"), (read, {"path": "../payroll.txt"})]
    models.says(Say("Looking.", good), Say(calls=bad), "Done.")

    run = api.run(agent.steps())
    assert (run["status"], run["output"]["text"]) == ("warning", "Done.")  # One tool failed.
    assert run["output"]["usage"] == {"input_tokens": 300, "output_tokens": 60, "cost": 0.0018}
    first, second, third = models.asked
    assert (first.system, first.tools["double"]["required"]) == ("Be {{ brief }}.", ["amount"])
    assert list(first.tools["shop_add_note"]["properties"]) == ["text"]
    doubled, added, listed, content = second.results
    assert doubled == '{"status":"success","output":39.98}'
    assert json.loads(added)["rows"] == facts.rows("TABLE notes") == [{"text": "{{ 1 }}"}]
    assert json.loads(listed) == {"files": [{"path": "terms.txt", "size": 21}]}
    assert content == "All of open/terms.txt"
    causes = ["amount", "Did you mean 'double'?", "JSON object", "none of them empty"]
    assert all(cause in told for cause, told in zip(causes, third.results[4:], strict=True))
    steps = [item["step"] for item in api.trail({"id": run["output"]["run_id"]})]
    assert (steps.count("model"), steps.count("result")) == (3, 8)


def test_a_draft_is_tried_and_only_a_published_version_runs(api, models):
    models.connect(api)
    tool = api.draft({"say": respond("{{ $.trigger.order.id }}")}, slug="tool")
    agent = Agent(api, flows=[{"flow": "tool"}, {"flow": "absent"}], model="large", max_spend=1)
    assert [each["code"] for each in agent.problems] == [
        "boundary",
        "not_published",
        "ai_price_unknown",
    ]
    refused(api.post(f"{agent.path}/publish"), 422, "invalid_agent")
    refused(api.post(f"{agent.path}/runs", json={"input": "Go"}), 409, "not_published")
    ok(api.post(f"{tool.path}/publish"))
    Agent(api, instructions="One", flows=tools(tool)).publish()
    Agent(api, instructions="Two")
    assert ok(api.get(agent.path))["draft_differs"]
    assert ok(api.post(f"{agent.path}/test?wait=60", json={"input": {"a": 1}}))["test"]
    caller = api.publish(agent.steps(), slug="caller")
    assert ok(api.post(f"{caller.path}/test?wait=60"))["status"] == "success"
    assert agent.publish().run()["version"] == 2
    ok(api.post(f"{agent.path}/versions/1/deploy"))
    agent.run()
    assert [each.system for each in models.asked] == ["Two", "One", "Two", "One"]
    assert "id" in models.asked[-1].tools["tool"]["properties"]["order"]["properties"]
    assert [run["version"] for run in api.every(f"{agent.path}/runs")] == [1, 2, None, None]
    assert [each["number"] for each in api.every(f"{agent.path}/versions")] == [2, 1]
    stale = api.put(f"{agent.path}?revision=1", json={"name": "A", "connection": "models"})
    refused(stale, 409, "stale_draft")

    assert [flow["slug"] for flow in api.every(f"{api.s}/flows")] == ["caller", "tool"]
    for used in (tool.path, f"{api.s}/connections/models"):
        assert "the agent helper" in refused(api.delete(used), 409, "in_use")
    assert "caller" in refused(api.delete(agent.path), 409, "in_use")
    for path in (caller.path, agent.path, tool.path, f"{api.s}/connections/models"):
        ok(api.delete(path))


def test_no_flow_can_use_an_agents_insides(api, models):
    models.connect(api)
    Agent(api).publish()
    steps = {
        "a": {"type": "agent_turn", "config": {"connection": "models"}, "next": "b"},
        "b": {"type": "subflow", "config": {"flow": "agent:helper"}},
    }
    assert [each["code"] for each in api.draft(steps).problems] == ["unknown_type", "boundary"]
    refused(api.get(f"{api.s}/flows/agent:helper"), 404)


def test_an_answer_that_does_not_fit_is_sent_back_until_the_turns_run_out(api, models):
    models.connect(api)
    agent = Agent(api, schema={"type": "object", "required": ["n"]}, max_turns=2).publish()
    models.says({"m": 1}, {"n": 1}, "Never")
    assert agent.run()["output"]["data"] == {"n": 1}
    assert "does not fit the schema" in models.asked[1].said[-1][1]
    assert failure(agent.run()) == ("error", "ai_invalid_answer", 0) and len(models.asked) == 4


def test_the_limit_on_turns_stops_it_before_tools_that_it_could_not_hear_from(
    api, models, receiver
):
    models.connect(api)
    tool = api.publish({"post": calls.call(receiver.url)}, slug="post")
    models.says(call("post"))
    run = api.run(Agent(api, flows=tools(tool), max_turns=3).publish().steps(attempts=2))
    assert failure(run) == ("error", "agent_turn_limit", 0)
    assert (len(models.asked), len(receiver.requests)) == (3, 2)
    assert api.steps(run)["it"]["output"]["usage"]["cost"] == 0.0018


def test_the_limit_on_spend_covers_what_its_tools_spend(api, models):
    models.connect(api)
    tool = api.publish({"write": generate()}, slug="write")
    agent = Agent(api, flows=tools(tool), max_spend=0.0015).publish()
    models.think = lambda asked: call("write") if asked.tools else "Written."
    run = agent.run()
    assert failure(run) == ("error", "agent_spend_limit", 0) and len(models.asked) == 3
    assert run["error"]["message"] == "The Agent has spent $0.0018, and its limit is $0.0015."

    Agent(api, flows=tools(tool), max_spend=1).publish()
    models.says("Done.")
    ok(api.post(f"/runs/{run['id']}/retry", json={"current_version": True}))
    assert api.ended(run["id"])["output"]["usage"]["cost"] == 0.0024

    models.says(Say("Free?", tokens=None))
    assert failure(agent.run()) == ("error", "ai_price_unknown", 0)
    api.params = {"force": "true"}
    models.connect(api, prices=[])
    api.params = {}
    assert failure(agent.run()) == ("error", "ai_price_unknown", 0) and len(models.asked) == 5


def test_agents_go_three_deep(api, models):
    models.connect(api)
    flow = api.publish(Agent(api).publish().steps(), slug="again")
    Agent(api, flows=tools(flow)).publish()
    models.think = lambda asked: asked.results[0] if asked.results else call("again")
    run = flow.run()
    assert "limit of 3" in run["output"]["text"]
    assert len(api.every(f"{api.s}/agents/helper/runs")) == 3
    assert run["output"]["usage"] == {"input_tokens": 600, "output_tokens": 120, "cost": 0.0036}


@pytest.mark.parametrize("control", ["retry", "resolve"])
def test_a_tools_unknown_write_stops_the_agent_until_a_person_says(api, models, receiver, control):
    models.connect(api)
    receiver.script(DROP)
    tool = api.publish({"post": calls.call(receiver.url)}, slug="post")
    models.says(call("post"), "Posted.")
    run = api.run(Agent(api, flows=tools(tool)).publish().steps())
    assert failure(run) == ("error", "outcome_unknown", 0) and len(models.asked) == 1
    answered = run if control == "retry" else tool.runs()[0]
    ok(api.post(f"/runs/{answered['id']}/{control}", json={"resolution": "happened"}))
    assert api.ended(run["id"])["output"]["text"] == "Posted."
    assert (len(models.asked), len(receiver.requests)) == (2, 1)


def test_an_agent_that_is_killed_between_turns_repeats_nothing(new_site, mailbox, models, receiver):
    """It is killed while a tool waits days on a form, and again while the model thinks."""
    site = new_site(smtp_url=mailbox.url)
    server, api = site.serve(), site.tenant()
    models.connect(api)
    pay = api.publish({"post": calls.call(f"{receiver.url}/pay")}, slug="pay")
    approve = api.publish(asking(timeout="7d"), slug="approve")
    answers = [call("pay"), call("approve"), "Approved and paid."]
    models.think = lambda asked: answers[len(asked.results)]
    models.hold(lambda sent: len(sent.json["messages"]) == 5)
    run_id = Agent(api, flows=tools(pay, approve)).publish().start()
    link = mailbox.wait_for(MANAGER).link
    until(lambda: not site.sql("SELECT FROM open_runs WHERE state <> 'waiting'"))
    server.kill()
    site.move_clock(2 * 86400)
    server = site.serve()
    assert "Thank you" in outsider.post(link).text
    models.has(3)
    server.kill()
    site.move_clock(LEASE_SECONDS + 1)
    site.serve()
    models.has(4)
    models.released.set()

    run = api.ended(run_id)
    assert (run["output"]["text"], paths(receiver)) == ("Approved and paid.", ["/pay"])
    assert [len(sent.json["messages"]) for sent in models.requests] == [1, 3, 5, 5]
    total = ok(api.get(f"{api.s}/usage"))["total"]
    assert (total["ai_calls"], total["uncounted_calls"]) == (4, 1)
    assert (total["cost"], total["known_cost"], run["output"]["usage"]["cost"]) == (
        None,
        0.0018,
        None,
    )
