import pytest

from tests.support.api import ok, refused
from tests.support.connections import connect
from tests.support.models import KEY, PROTOCOLS, Say, failure

both = pytest.mark.parametrize("protocol", PROTOCOLS)
TICKET = {
    "type": "object",
    "required": ["team", "urgency"],
    "properties": {"team": {"type": "string"}, "urgency": {"type": "integer", "maximum": 3}},
}


def asking(api, attempts=1, **config):
    config = {"connection": "models", "prompt": "{{ $.trigger }}"} | config
    policy = {"attempts": attempts, "backoff_ms": 0}
    return api.publish({"ask": {"type": "ai_generate", "config": config, "policy": policy}})


def outcome(api, flow):
    return api.steps(flow.run({"text": "It is on fire"}))["ask"]


@both
def test_an_answer_is_checked_and_priced(api, models, protocol):
    prices = [{"model": "small", "input": 3, "output": 15, "cached_input": 0.3}]
    assert models.connect(api, protocol, prices=prices)["prices"] == prices
    models.says(Say('```json\n{"team": "ops", "urgency": 3}\n```', tokens=(1000, 20), cached=400))
    step = outcome(api, asking(api, system="Sort tickets.", schema=TICKET, max_tokens=50))
    assert step["output"]["data"] == {"team": "ops", "urgency": 3}
    assert step["output"]["usage"] == {"input_tokens": 1000, "output_tokens": 20, "cost": 0.00222}
    [asked] = models.asked
    assert asked.said == [("user", '{"text":"It is on fire"}')]
    assert asked.system.startswith("Sort tickets.") and '"maximum":3' in asked.system
    assert (asked.body["model"], asked.body["max_tokens"]) == ("small", 50)
    body = asked.body
    sent = (
        body["output_config"]["format"]
        if "system" in body
        else body["response_format"]["json_schema"]
    )
    assert sent["schema"]["additionalProperties"] is False
    assert sent["schema"]["properties"]["urgency"] == {"type": "integer"}
    assert not [name for name in asked.headers if name.startswith("x-stainless")]


@both
def test_what_is_not_a_whole_answer_fails_and_names_the_cause(api, models, protocol):
    models.connect(api, protocol)
    flow = asking(api, schema=TICKET)
    for answer, code, words in [
        (Say({"team": "ops", "urgency": 1}, stop="cut_off"), "ai_cut_off", "max_tokens"),
        (Say("No.", stop="refused"), "ai_refused", "declined"),
        ('{"team": "ops",', "ai_invalid_answer", "not valid JSON"),
        ({"team": "ops", "urgency": 9}, "ai_invalid_answer", "urgency"),
        ("", "ai_empty_answer", "empty"),
        ((200, b"<html>Welcome</html>"), "invalid_response", "Check the address"),
        ((200, {"error": {"message": "Upstream is down"}}), "invalid_response", "Upstream is down"),
        (failure(400, f"The key {KEY} has no such model"), "http_status", "has no such model"),
    ]:
        models.says(answer)
        step = outcome(api, flow)
        assert step["error"]["code"] == code and words in step["error"]["message"], step
        assert KEY not in str(step)
        assert not code.startswith("ai_") or step["output"]["usage"]["cost"] == 0.0006


@both
def test_only_the_policy_retries_and_only_what_can_pass(api, models, protocol):
    models.connect(api, protocol)
    models.says(failure(429), "Late.")
    assert outcome(api, asking(api))["status"] == "error" and len(models.asked) == 1
    flow = asking(api, attempts=3)
    models.says(failure(429, headers={"retry-after": "0.05"}), failure(529), "At last.")
    step = outcome(api, flow)
    assert (step["attempts"], step["output"]["text"], len(models.asked)) == (3, "At last.", 4)
    for final in (failure(429, code="insufficient_quota"), Say("Half", stop="cut_off")):
        models.says(final)
        assert outcome(api, flow)["attempts"] == 1


def test_what_is_unknown_is_null(api, models):
    models.connect(api)
    usage = outcome(api, asking(api, model="large"))["output"]["usage"]
    assert usage == {"input_tokens": 100, "output_tokens": 20, "cost": None}
    models.says(Say("Hello.", tokens=None))
    assert set(outcome(api, asking(api))["output"]["usage"].values()) == {None}


def test_a_schema_that_closing_would_change_is_not_enforced(api, models):
    models.connect(api)
    schema = {"type": "object", "properties": {"extras": {"type": "object"}}}
    models.says({"extras": {"a": 1}})
    assert outcome(api, asking(api, schema=schema))["output"]["data"] == {"extras": {"a": 1}}
    sent = models.asked[0].body["response_format"]["json_schema"]
    assert (sent["strict"], sent["schema"]) == (False, schema)
    config = {"connection": "models", "prompt": "List", "schema": {"type": "array"}}
    [problem] = api.draft({"ask": {"type": "ai_generate", "config": config}}).problems
    assert "put a list in a property" in problem["message"]


@both
def test_the_test_button_lists_models_and_costs_nothing(api, models, protocol):
    def tested():
        return ok(api.post(f"{api.s}/connections/models/test"))["message"]

    models.connect(api, protocol)
    assert tested() == "The server offers small, large."
    models.connect(api, protocol, api_key="sk-wrong-key")
    assert "does not accept this API key" in tested()
    connect(api, f"{models.url}/other", slug="models", kind="ai", protocol=protocol, api_key=KEY)
    assert "no list of models" in tested() and not models.asked


def test_a_model_has_one_price(api):
    given = {
        "kind": "ai",
        "url": "https://models.example",
        "prices": [{"model": "a", "input": 1, "output": 1}] * 2,
    }
    assert "two prices" in refused(api.put(f"{api.s}/connections/models", json=given), 422)
