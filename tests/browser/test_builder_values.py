"""What is typed into the builder's forms, tried on an empty document rather than its page."""

import json

import pytest

from headrace.base import data
from headrace.engine.declarations.registry import step_types
from headrace.engine.expressions.env import Env
from headrace.engine.expressions.templates import compile_value
from headrace.engine.flows.catalogue import schema_of
from headrace.web.html.assets import static

SHOW = """async ([root, schema, config]) => {
  const { formOf } = await import(`${root}/form/form.js`);
  const { parse, stringify } = await import(`${root}/json.js`);
  window.config = config;
  const set = (made) => (window.config = stringify(made));
  document.body.replaceChildren(formOf(schema, parse(config), set));
}"""
DEFAULTS = """async ([root, schema, value]) => {
  const { withRequiredDefaults } = await import(`${root}/form/schema.js`);
  const { parse, plain } = await import(`${root}/json.js`);
  return plain(withRequiredDefaults(schema, parse(value), (part) => part));
}"""


@pytest.fixture(scope="module")
def tab(browser, site):
    with browser.new_context() as context:
        page = context.new_page()
        page.route("**/empty", lambda route: route.fulfill(content_type="text/html", body="<p>"))
        page.goto(f"{site.url}/empty")
        yield page


def show(tab, kind, **config):
    schema = json.loads(data.encode(schema_of(step_types()[kind].config)))
    tab.evaluate(SHOW, [static("canvas"), schema, json.dumps(config)])


def field(tab, label):
    return tab.get_by_label(label, exact=True)


def config(tab):
    return json.loads(tab.evaluate("config"))


def test_a_value_box_reads_json_and_paths_and_leaves_codes_alone(tab):
    show(tab, "map")
    for typed, meant in {
        '{"a": [1, null]}': {"a": [1, None]},
        '{"id": {{ $.trigger.id }}}': {"id": "{{ $.trigger.id }}"},
        '{"id": "No. {{ $.a ?? "x" }}"}': {"id": 'No. {{ $.a ?? "x" }}'},
        "$.trigger.name": "{{ $.trigger.name }}",
        '"90210"': "90210",
        "90210": 90210,
        "12e3": "12e3",
        "007": "007",
        "[draft] {{ $.a }}": "[draft] {{ $.a }}",
        "$.50 off": "$.50 off",
        "{a: 1}": "{a: 1}",
    }.items():
        field(tab, "Value").fill(typed)
        assert config(tab) == {"value": meant}
    assert "not valid JSON" in tab.inner_text("body")
    field(tab, "Value").fill('"a phrase"')
    escaped = r'"\"a phrase\""'
    assert f"The quotes are left out. To keep them, type {escaped}." in tab.inner_text("body")
    field(tab, "Value").fill(escaped)
    assert config(tab) == {"value": '"a phrase"'}


@pytest.mark.parametrize("stored", ['{"a": 1}', "$.trigger.name", "12"])
def test_stored_text_stays_text_when_it_is_edited(tab, stored):
    show(tab, "map", value=stored)
    field(tab, "Value").fill(stored.replace("1", "2") + " ")
    assert config(tab) == {"value": stored.replace("1", "2") + " "}


@pytest.mark.parametrize(
    ("operator", "passing", "failing"),
    [
        ("is equal to", [90210, "90210"], [9021, "x", None]),
        ("is not equal to", [9021, None], [90210, "90210"]),
        ("contains", ["CA 90210", [90210], ["90210"]], ["CA", [1]]),
        ("does not contain", ["CA", [1]], ["CA 90210", [90210]]),
        ("is at least", [90210, "100000"], [9, "99"]),
        ("starts with", [902101, "90210-1"], ["1"]),
    ],
)
def test_typed_digits_match_a_number_and_a_text_alike(tab, operator, passing, failing):
    show(tab, "condition")
    field(tab, "Field 1").fill("first([$.zip, 0])")
    field(tab, "Operator 1").select_option(operator)
    field(tab, "Value 1").fill("90210")
    test = compile_value(config(tab)["test"], "formula")
    assert [each for each in passing + failing if test(Env({"zip": each}))] == passing
    show(tab, "condition", **config(tab))
    shown = [field(tab, label).input_value() for label in ("Field 1", "Operator 1", "Value 1")]
    assert shown == ["first([$.zip, 0])", operator, "90210"]


def test_a_stored_rule_keeps_its_meaning_beside_a_new_one(tab):
    show(tab, "condition", test="{{ $.zip == 90210 }}")
    tab.get_by_role("button", name="Add rule").click()
    field(tab, "Field 2").fill("$.name")
    field(tab, "Value 2").fill("$.trigger.name")
    assert config(tab)["test"] == "{{ $.zip == 90210 and $.name == $.trigger.name }}"


def test_a_case_matches_typed_digits_as_a_number_and_as_text(tab):
    show(tab, "switch", cases={"west": 1, "east": [2, "2"]})
    field(tab, "Value of Cases 1 1").fill("90210")
    assert config(tab)["cases"] == {"west": [90210, "90210"], "east": [2, "2"]}
    assert field(tab, "Value of Cases 2 2").count() == 0


def test_required_inputs_get_their_defaults(tab):
    size = {"properties": {"unit": {"default": "cm"}}, "required": ["unit"]}
    parts = {"a": {"default": 1}, "b": {"type": "boolean"}, "c": {"default": 3}, "size": size}
    schema = {"properties": parts | {"box": size}, "required": ["a", "b", "size"]}
    made = tab.evaluate(DEFAULTS, [static("canvas"), schema, '{"a": 5}'])
    assert made == {"a": 5, "b": False, "size": {"unit": "cm"}}
