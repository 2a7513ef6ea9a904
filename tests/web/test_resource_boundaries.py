"""Every declared field that names a resource, aimed at one of a neighbouring Solution."""

import json

import pytest

from headrace.engine.declarations.registry import StepType, step_types, trigger_types
from tests.support.api import document, ok
from tests.support.apps import SHOP, act
from tests.support.calls import call, failure, respond
from tests.support.connections import connect, variable
from tests.support.resources import config_for, make

NAMING = {
    f"{declared.type}.{field}": (declared, field)
    for declared in (*step_types().values(), *trigger_types().values())
    for field, hint in declared.hints.items()
    if hint.names
}


@pytest.fixture
def neighbour(api):
    ok(api.put("/solutions/next-door"))
    return api.as_role("owner", "next-door")


def refusals(api, steps, trigger="manual"):
    answer = api.post(f"{api.draft(steps, trigger).path}/publish")
    assert answer.status_code == 422, answer.text
    return [(problem["code"], problem["field"]) for problem in answer.json()["problems"]]


def run_unchecked(site, api, steps):
    """As if the checker had let it through."""
    flow = api.publish({"it": respond(1)})
    site.sql(
        "UPDATE flow_versions v SET document = $1 FROM flows f WHERE f.id = flow_id AND slug = $2",
        json.dumps(document(steps)).encode(),
        flow.slug,
    )
    return flow.run()


@pytest.mark.parametrize(("declared", "field"), NAMING.values(), ids=NAMING)
def test_it_is_refused_at_publish_and_at_run_time(site, api, neighbour, receiver, declared, field):
    make(neighbour, declared.hints[field], "theirs", receiver.url, "their password")
    config = config_for(api, declared, receiver.url, "our password") | {field: "theirs"}
    box, problem = {"type": declared.type, "config": config}, ("boundary", f"config.{field}")
    if not isinstance(declared, StepType):
        assert problem in refusals(api, {"it": respond(1)}, box)
        return
    assert problem in refusals(api, {"it": box})
    run = run_unchecked(site, api, {"it": box})
    assert failure(run) == ("error", "boundary", 0), run["error"]
    assert "theirs" in run["error"]["message"] and not receiver.requests


def test_so_is_an_imported_action(site, api, neighbour, receiver):
    ok(neighbour.put(f"{neighbour.s}/integrations/shop", json=SHOP))
    connect(api, receiver.url)
    steps = {"it": act("shop.POST /orders", item="tea")}
    assert refusals(api, steps) == [("boundary", "config.action")]
    assert failure(run_unchecked(site, api, steps)) == ("error", "boundary", 0)
    assert not receiver.requests


def test_so_are_its_secrets_and_variables(site, api, neighbour, receiver):
    variable(neighbour, "theirs", "their password", secret=True)
    variable(neighbour, "limit", 5)
    steps = {"it": call(receiver.url, headers={"key": "SECRET::theirs::"})}
    assert refusals(api, steps) == [("boundary", "config.headers.key")]
    assert failure(run_unchecked(site, api, steps)) == ("error", "boundary", 0)
    assert api.run({"it": respond("{{ $.vars }}")})["output"] == {}
