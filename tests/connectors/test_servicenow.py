"""ServiceNow's actions, on a stand-in."""

import pytest

from headrace.engine.flows.checker import check
from tests.support.api import document, ok
from tests.support.apps import Instance, act, add_instance, query_of
from tests.support.calls import failure
from tests.support.connections import connect
from tests.support.files import Store
from tests.support.receiver import DROP


@pytest.fixture
def instance(api, receiver):
    add_instance(api, receiver.url)
    receiver.answer = Instance()
    return receiver.answer


def step(action, **inputs):
    return {"it": act(f"servicenow.{action}", "servicenow", table="incident", **inputs)}


def output(api, action, status="success", **inputs):
    run = api.run(step(action, **inputs))
    assert run["status"] == status, run["error"]
    return api.steps(run)["it"]["output"]


def test_a_record_is_created_changed_and_deleted(api, receiver, instance):
    assert ok(api.post(f"{api.s}/connections/servicenow/test"))["ok"]
    one = {"sys_id": output(api, "create", fields={"description": "Größe"})["record"]["sys_id"]}
    changed = output(api, "update", "warning", fields={"short_description": "a", "typo": 1}, **one)
    assert changed["unknown_fields"] == ["typo"]
    output(api, "comment", text="Seen", **one)
    record = output(api, "get", **one)["record"]
    assert (record["description"], record["comments"]) == ("Größe", "Seen")
    output(api, "attach", file=Store(api).put("a b.png", b"\x89\0"), **one)
    sent = receiver.requests[-1]
    assert (sent.body, sent.headers["content-type"]) == (b"\x89\0", "image/png")
    assert query_of(sent)["file_name"] == "a b.png"
    output(api, "delete", **one)
    assert "missing, or an ACL hides it" in api.run(step("get", **one))["error"]["message"]


def test_a_query_reads_past_hidden_rows_and_no_value_or_typo_widens_it(api, receiver, instance):
    for number in range(8):
        instance.add(description="a^ORnumber=INC1" if number else "other")
    instance.hidden = {"id003", "id004", "id005"}
    where = [{"field": "description", "value": "{{ $.trigger.text }}"}]
    flow = api.publish(step("query", where=where, page_size=2, fields=["number"]))
    found = api.steps(flow.run({"text": "a^ORnumber=INC1"}))["it"]["output"]
    assert [each["number"] for each in found["records"]] == ["INC2", "INC6", "INC7", "INC8"]
    assert query_of(receiver.requests[0])["sysparm_query"].endswith("^ORDERBYsys_id")
    receiver.requests.clear()
    for text in (" JavaScript:gs.getUserID()", "", None):
        assert failure(flow.run({"text": text})) == ("error", "invalid_input", 0)
    assert not receiver.requests
    error = api.run(step("query", where=[{"field": "numbr", "value": "INC2"}]))["error"]
    assert error["code"] == "unknown_field" and "Did you mean 'number'" in error["message"]


def test_a_sleeping_instance_fails_and_only_a_write_can_be_in_doubt(api, receiver, instance):
    write, read = api.publish(step("create", fields={"a": 1})), api.publish(step("get", sys_id="a"))
    receiver.script(
        (200, b"<title>Instance Hibernating page</title>", {"content-type": "text/html"})
    )
    assert failure(write.run()) == ("error", "instance_hibernating", 0)
    assert "Wake it" in ok(api.post(f"{api.s}/connections/servicenow/test"))["message"]
    login = {"client_id": "a", "client_secret": "client-secret", "token_url": receiver.url}
    login["type"] = "oauth2_client_credentials"
    connect(api, receiver.url, login, "other", "servicenow")
    assert "Wake it" in ok(api.post(f"{api.s}/connections/other/test"))["message"]
    receiver.script(DROP)
    assert failure(write.run()) == ("error", "outcome_unknown", 1)
    assert failure(read.run()) == ("error", "connection_lost", 0)


def test_it_needs_its_own_kind_of_connection(api, receiver):
    connect(api, receiver.url, slug="servicenow")
    assert [each["code"] for each in api.draft(step("get", sys_id="a")).problems] == ["wrong_kind"]


@pytest.mark.parametrize(
    ("steps", "field", "said"),
    [
        (step("craete"), "action", "Did you mean 'servicenow.create'?"),
        ({"it": act("get")}, "action", "Did you mean 'servicenow.get'?"),
        (step("query", wehre=[]), "inputs.wehre", "Did you mean 'where'?"),
        (step("get"), "inputs.sys_id", "is required"),
        (step("get", sys_id="../a"), "inputs.sys_id", "is not allowed"),
        (step("query", encoded_query="a={{ $.trigger.a }}"), "inputs.encoded_query", "fixed"),
    ],
)
def test_a_mistake_is_found_without_a_server(steps, field, said):
    (problem,) = check(document(steps))
    assert problem.field == f"config.{field}" and said in problem.message


def test_inputs_that_expressions_give_are_not_judged_before_the_run():
    given = "{{ $.trigger.a }}"
    where = [{"field": "a", "operator": "one_of", "value": "{{ [$.trigger.a, $.trigger.b] }}"}]
    for steps in (
        step("query", where=where),
        step("attach", sys_id=given, file=given),
    ):
        assert check(document(steps)) == []
