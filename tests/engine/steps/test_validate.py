"""Validate and Fail."""

from decimal import Decimal

import pytest

from headrace.base.errors import Refusal
from headrace.engine.expressions.env import Env
from headrace.engine.json_schema import problem_with, validation_errors

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
BACKTRACKS, ALMOST = "^(a+)+$", "a" * 200 + "!"


def faults(value, schema, fuel=None):
    assert problem_with(schema) is None
    env = Env({})
    env.fuel = fuel or env.fuel
    return [(fault["path"], fault["keyword"]) for fault in validation_errors(env, value, schema)]


@pytest.mark.parametrize(
    ("schema", "fits", "does_not"),
    [
        ({"multipleOf": Decimal("0.01")}, Decimal("19.99"), Decimal("19.991")),
        ({"multipleOf": Decimal("0.1")}, 10**40 + 1, Decimal(f"{10**40}.05")),
        ({"maximum": 2**53}, 2**53, 2**53 + 1),
        ({"minimum": Decimal("0.3")}, Decimal("0.30"), Decimal("0.29999999999999999999")),
        ({"type": "integer"}, Decimal("3.0"), True),
        ({"enum": [1]}, Decimal("1.0"), True),
        ({"uniqueItems": True}, [1, True, "1", 10, {"a": 0}], [{"a": 10}, {"a": Decimal("10.0")}]),
        ({"format": "email"}, "sales@example.com", "sales@"),
        ({"format": "date"}, "2028-02-29", "2027-02-29"),
        ({"format": "date-time"}, "2027-01-05T10:00:00Z", "2027-01-05T10:00:00"),
        ({"format": "uri"}, "https://example.com/a", "example"),
        ({"pattern": BACKTRACKS}, "aaa", ALMOST),
        (
            {"patternProperties": {BACKTRACKS: {}}, "additionalProperties": False},
            {"a": 1},
            {ALMOST: 1},
        ),
        ({"$schema": DRAFT_7, "pattern": BACKTRACKS, "items": {"$ref": "#"}}, ["a"], [ALMOST]),
        ({"$schema": DRAFT_7, "items": [{"type": "string"}]}, ["a", 1], [1]),
        ({"$defs": {"n": {"type": "number"}}, "$ref": "#/$defs/n"}, 1, "1"),
        ({"properties": {"a": {}}, "unevaluatedProperties": False}, {"a": 1}, {"b": 1}),
    ],
)
def test_a_schema_is_applied_exactly(schema, fits, does_not):
    assert faults(fits, schema) == [] and len(faults(does_not, schema)) == 1


@pytest.mark.parametrize(
    ("schema", "said"),
    [
        ("{", "not text"),
        ({"type": "text"}, "type:"),
        ({"properties": {"a": {"minLength": -1}}}, "properties.a.minLength"),
        ({"pattern": "(?=a)"}, "pattern is not valid"),
        ({"patternProperties": {"(": {}}}, "pattern is not valid"),
        ({"$ref": "#/$defs/gone"}, "not a schema within"),
        ({"const": {"type": 5}, "$ref": "#/const"}, "not a schema within"),
        ({"$schema": "draft-3"}, "must name draft"),
        ({"patternProperties": {"a": {}}, "unevaluatedProperties": False}, "cannot have both"),
    ],
)
def test_a_bad_schema_is_named(schema, said):
    assert said in problem_with(schema)


def test_a_check_that_would_not_end_is_stopped():
    doubling = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)}
    for schema in ({"$defs": doubling | {"d40": {}}, "$ref": "#/$defs/d0"}, {"$ref": "#"}):
        with pytest.raises(Refusal) as stopped:
            faults(1, schema, fuel=200_000)
        assert stopped.value.code == "validation_limit"


def test_a_reference_to_an_address_is_a_publish_error_and_is_not_fetched(api, receiver):
    config = {"value": 1, "schema": {"$ref": f"{receiver.url}/schema"}}
    (problem,) = api.draft({"it": {"type": "validate", "config": config}}).problems
    assert (problem["severity"], problem["field"]) == ("error", "config.schema")
    assert "Nothing is fetched" in problem["message"] and not receiver.requests


def test_an_invalid_item_takes_its_outlet_or_fails_and_fail_sets_it_aside(harness):
    check = {
        "type": "validate",
        "config": {
            "value": "{{ $.all.item }}",
            "schema": {"required": ["id"], "properties": {"n": {"not": {"const": "{{"}}}},
        },
    }
    stop = {"code": "bad_row", "message": "No {{ $.check.errors[0].path }}"}
    steps = {
        "all": {
            "type": "loop",
            "config": {"over": "{{ $.trigger.rows }}"},
            "next": {"each": "check"},
        },
        "check": check | {"next": {"invalid": "stop"}},
        "stop": {"type": "fail", "config": stop},
    }
    rows = {"rows": [{"id": 1}, {"n": "{{"}]}
    run = harness.run(steps, rows, settings={"remove_failed_payloads": True})
    (failed,) = harness.steps(run)["all"]["output"]["failed"]
    assert (run["status"], failed["index"]) == ("partial_success", 1)
    assert failed["error"] == {"code": "bad_row", "message": "No id", "step": "stop"}

    error = harness.run({"all": steps["all"], "check": check}, rows)["error"]
    assert error["code"] == "validation_failed"
    assert error["message"].startswith("id: This is required. n: This must not fit")
