"""A later release changes a step's config and an Agent, and stored documents work as before."""

import json

from headrace.engine.flows.formats import FLOW_FORMAT, Format
from headrace.features.agents.definition import AGENT_FORMAT
from tests.support.agents import Agent
from tests.support.api import document, ok
from tests.support.calls import call
from tests.support.later_release import later_release, upgrade_agent, upgrade_flow


def test_documents_of_an_older_format_are_upgraded_when_loaded(new_site, receiver, models):
    site = new_site(later_release)
    site.serve()
    api = site.tenant()
    stored = document({"it": {"type": "http_request", "config": {"address": receiver.url}}})
    flow = api.publish({"it": call(f"{receiver.url}/replaced")})
    site.sql("UPDATE flows SET draft = $1", json.dumps(stored).encode())
    site.sql("UPDATE flow_versions SET document = $1", json.dumps(stored).encode())
    models.connect(api)
    agent = Agent(api, brief="Be kind.").publish()
    older_agent = {"name": "Helper", "connection": "models", "brief": "Be kind."}
    site.sql("UPDATE agents SET draft = $1", json.dumps(older_agent).encode())

    assert flow.run()["status"] == agent.run()["status"] == "success"
    assert models.asked[0].system == "Be kind."
    draft, version = ok(api.get(flow.path)), ok(api.get(f"{flow.path}/versions/1"))
    assert draft == version == upgrade_flow(stored) | {"format": 2}
    shown = ok(api.get(agent.path))
    assert shown["draft"] == upgrade_agent(older_agent) | {"format": 2}
    assert not shown["draft_differs"]

    # A user's file keeps its old format, and means no change.
    saved = [ok(api.put(flow.path, json=each))["revision"] for each in (stored, draft, stored)]
    assert len(set(saved)) == 1
    del draft["steps"]["it"]["config"]["method"]
    ok(api.put(flow.path, json=draft))
    ok(api.post(f"{flow.path}/test?wait=60", json={}), 200)
    assert [each.method + each.path for each in receiver.requests] == ["PUT/", "GET/"]


def test_upgrades_are_applied_in_order_from_the_documents_own_format():
    format = Format([lambda old, n=n: old | {"seen": [*old["seen"], n]} for n in (1, 2)])
    assert format.upgraded({"seen": []}) == {"seen": [1, 2], "format": 3}
    assert format.upgraded({"seen": [], "format": 2}) == {"seen": [2], "format": 3}
    assert format.upgraded({"seen": [], "format": 3}) == {"seen": [], "format": 3}


def test_a_document_of_a_newer_format_is_refused(api):
    path, newer = f"{api.s}/flows/newer", FLOW_FORMAT.current + 1
    flow = document({"it": call("https://example.com")}, format=newer)
    (problem,) = ok(api.put(path, json=flow))["problems"]
    assert problem["field"] == "format" and "needs a newer release" in problem["message"]
    assert api.post(f"{path}/publish").status_code == 422
    agent = {"name": "A", "connection": "models", "format": AGENT_FORMAT.current + 1}
    assert "needs a newer release" in api.put(f"{api.s}/agents/newer", json=agent).text
