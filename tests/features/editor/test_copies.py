import pytest

from headrace.engine.declarations.registry import step_types, trigger_types
from headrace.web.html.assets import icon
from tests.support.api import Flow, document, ok


def answering(body):
    return {"a": {"type": "respond", "config": {"body": body}}}


def test_a_copy_is_a_disabled_draft_with_its_own_address_and_secret(api):
    flow = api.publish(answering(1), "webhook", name="Hook")
    copies = [ok(api.post(f"{flow.path}/duplicate"), 201) for _ in range(2)]
    assert [copy["name"] for copy in copies] == ["Hook (copy)", "Hook (copy) 2"]
    paths = [flow.path, *(f"{api.s}/flows/{copy['slug']}" for copy in copies)]
    hooks = [ok(api.post(f"{path}/webhook/reveal")) for path in paths]
    assert len({value for hook in hooks for value in hook.values()}) == 6
    status = ok(api.get(f"{paths[1]}/status"))
    assert (status["enabled"], status["version"]) == (False, None)


def test_a_copy_of_a_version_takes_a_name_that_is_free(api):
    api.publish(answering(1), slug="x", name="X")
    flow = api.draft(answering(2), slug="x", name="X")
    assert ok(api.post(f"{flow.path}/duplicate", json={"name": "x"}), 409)["code"] == "name_taken"
    assert api.post(f"{flow.path}/duplicate", json={"version": 0}).status_code == 404
    ok(api.post(f"{flow.path}/duplicate", json={"name": "Old", "version": 1}), 201)
    assert ok(api.get(f"{api.s}/flows/old"))["steps"] == answering(1)


def test_an_import_replaces_no_flow(api):
    flow = api.draft(answering(1), slug="same", name="Same")
    made = ok(api.post(f"{api.s}/flows", json=document(answering(2), name="SAME")), 201)
    assert made == {"slug": "same-2", "name": "SAME 2", "problems": []}
    assert ok(api.get(flow.path))["steps"] == answering(1)


def test_the_api_says_what_changed(api):
    api.publish(answering(1), slug="x", name="X")
    flow = api.draft(answering(2**70), slug="x", name="X")
    change = {"field": "config.body", "state": "changed", "old": 1, "new": 2**70}
    assert ok(api.get(f"{flow.path}/changes?old=1")) == {
        "flow": [],
        "steps": [{"step": "a", "state": "changed", "fields": [change]}],
        "moved": False,
        "titles": {"a": "Respond", "trigger": "Manual"},
    }


@pytest.mark.parametrize("slug", ["check-refund", "order-total", "route-ticket"])
def test_a_template_that_calls_nobody_runs_as_it_comes(api, slug):
    (template,) = [each for each in api.every("/templates") if each["slug"] == slug]
    made = ok(api.post(f"{api.s}/flows", json=template["document"]), 201)
    assert made["problems"] == []
    flow = Flow(api, made["slug"])
    ok(api.post(f"{flow.path}/publish"))
    assert flow.run()["status"] == "success"


def test_every_declared_icon_exists():
    for kind in [*step_types().values(), *trigger_types().values()]:
        assert "<svg" in icon(kind.icon)
