"""The flow document's JSON Schema, judged by a validator that knows nothing of Headrace."""

import json
import re

import httpx
import pytest
from click.testing import CliRunner
from jsonschema import Draft7Validator

from headrace.base import data
from headrace.base.problems import has_errors
from headrace.base.yaml.reader import read_yaml
from headrace.deploy.cli import main
from headrace.engine.declarations.registry import step_types, trigger_types
from headrace.engine.flows.checker import check
from headrace.engine.flows.source import read_document
from tests.support.api import document
from tests.support.paths import EXAMPLES


@pytest.fixture(scope="module")
def schema():
    return json.loads(CliRunner().invoke(main, ["schema"]).stdout)


def faults(schema, flow):
    found = Draft7Validator(schema).iter_errors(json.loads(data.encode(flow)))
    return [f"{each.json_path}: {each.message}" for each in found]


def test_the_server_gives_the_same_schema_without_a_token(site, schema):
    Draft7Validator.check_schema(schema)
    assert httpx.get(f"{site.url}/api/v1/flow-schema.json", verify=False).json() == schema
    assert set(re.findall(r'"#/definitions/([^"]+)"', json.dumps(schema))) <= {
        *schema["definitions"]
    }


def test_every_example_is_valid(schema):
    flows = [read_document(file.read_bytes()) for file in EXAMPLES.glob("*.yaml")]
    assert len(flows) > 5
    for name, kind in step_types().items():
        flows.append(document({"a": {"type": name, "config": kind.example}}))
    for name, kind in trigger_types().items():
        flows.append({"name": "A", "trigger": {"type": name, "config": kind.example}})
    assert [fault for flow in flows for fault in faults(schema, flow)] == []


def test_shorthands_and_expressions_are_valid(schema):
    steps = """
    a:
      type: http_request
      title: 7
      position: [1, 2.5]
      config: {method: post, url: "https://example.com", headers: "{{ $.trigger.headers }}"}
      policy:
      next: {done: b, error: [c]}
    b: {type: respond, config: {status: "{{ $.a.status_code }}"}, next: c}
    c: {type: switch, config: {value: $.trigger.n, cases: {one: 1, more: [2, 3]}}}
    """
    trigger = {"type": "webhook", "when": "$.trigger.ok", "config": {"rate_limit": 5}}
    settings = {"auto_retry": True, "notify_on": "error", "notify": {"emails": "a@example.com"}}
    flow = document(read_yaml(steps), trigger, labels="one", settings=settings, variables=None)
    assert faults(schema, flow) == [each for each in check(flow) if has_errors([each])] == []


@pytest.mark.parametrize(
    ("step", "more"),
    [
        ("{type: respond}", {"descripton": "x"}),
        ("{type: respond}", {"settings": {"priorty": "high"}}),
        ("{type: respond}", {"trigger": {"type": "webhook", "config": {"schem": "github"}}}),
        ("{type: respnd}", {}),
        ("{type: agent_turn}", {}),
        ("{type: respond, nxt: a}", {}),
        ("{type: respond, config: {bdy: 1}}", {}),
        ("{type: respond, config: {status: soon}}", {}),
        ("{type: respond, policy: {attempts: 11}}", {}),
        ("{type: subflow, config: {input: 1}}", {}),
    ],
)
def test_a_wrong_key_or_value_is_not(schema, step, more):
    flow = document(f"a: {step}", **more)
    assert faults(schema, flow) and has_errors(check(flow))
