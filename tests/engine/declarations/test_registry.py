"""What every declared step and trigger owes the palette, the forms and the reference."""

import json

import pytest

from headrace.engine.declarations.registry import GROUPS, StepType, step_types, trigger_types
from headrace.engine.flows.checker import check
from scripts.write_step_reference import PAGE, reference
from tests.support.api import document

DECLARED = {f"step {name}": each for name, each in step_types().items()} | {
    f"trigger {name}": each for name, each in trigger_types().items()
}
each_declared = pytest.mark.parametrize("declared", DECLARED.values(), ids=DECLARED)


@each_declared
def test_it_has_help_for_itself_and_for_each_field_and_its_schemas_build(declared):
    assert declared.help.endswith(".") and declared.title and declared.icon
    assert not isinstance(declared, StepType) or declared.group in GROUPS
    schema = declared.config.model_json_schema()
    assert schema["additionalProperties"] is False
    assert [
        name for name, field in schema["properties"].items() if "description" not in field
    ] == []
    assert json.loads(json.dumps(declared.output_schema)) == declared.output_schema


def test_the_detail_that_a_step_declares_is_among_its_fields():
    for kind in step_types().values():
        own = {f"input.{name}" for name in kind.hints}
        own |= {f"output.{name}" for name in kind.output_schema.get("properties", ())}
        declared = {name for names in kind.detail.values() for name in names}
        if "properties" not in kind.output_schema:
            declared = {name for name in declared if name.startswith("input.")}
        # A request that fails gives the answer's body, whatever the step gives otherwise.
        assert declared <= own | {"output.body"}, kind.type


def flow_around(declared, config):
    box, last = {"type": declared.type, "config": config}, {"last": {"type": "respond"}}
    if not isinstance(declared, StepType):
        return document(last, box)
    return document({"it": box | {"next": {declared.outlets_for(config)[0]: "last"}}} | last)


@each_declared
def test_its_example_passes_the_checker(declared):
    assert check(flow_around(declared, declared.example)) == []


@each_declared
def test_any_value_in_any_field_gives_problems_and_never_breaks_the_checker(declared):
    for field in declared.hints:
        for value in (None, True, -1, "", "{{", [], [[None]], {}, {"a": {}}):
            problems = check(flow_around(declared, declared.example | {field: value}))
            assert all(problem.message for problem in problems)
    (problem,) = check(flow_around(declared, declared.example | {"no_such_field": 1}))
    assert problem.field == "config.no_such_field"


def test_the_reference_is_current():
    assert PAGE.read_text() == reference(), "Run `make docs`."
